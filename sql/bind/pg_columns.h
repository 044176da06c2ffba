/* A few columns of PostgreSQL's catalog have types that we lack, and clients depend on how those behave. They are
 * known by their names. */
#pragma once
#include "sql/bind/binder.h"

/* A regproc shows a function's name, yet compares with 0 for none. This gives what `column` is really compared with. */
const Ast *regproc_comparand(const Ast *column, const Expr *bound, const Ast *other);
/* An int2vector is an array whose text has only spaces between the numbers. This gives what is really cast to `to`. */
MUST_USE Expr *int2vector_for_cast(Planner *p, const Ast *column, Expr *bound, Type to);
