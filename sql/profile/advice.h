/* Why an operator was slow, and what to do about it. */
#pragma once
#include "sql/profile/findings.h"

/* Gives advice to the operators of `profile` that need it. `query` is the run that it measured. */
MUST_USE bool advise(const Query *query, Profile *profile, Arena *scratch, Error *err);
