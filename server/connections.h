/* sys.connections, and the functions that interrupt one. Users have these only for their own. */
#pragma once
#include "sql/bind/system_tables.h"

extern const SystemTable connection_tables[];
extern const Function connection_functions[];
