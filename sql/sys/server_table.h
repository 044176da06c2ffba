/* sys.server: the state of the database as a whole, in one row. */
#pragma once
#include "sql/bind/system_tables.h"

extern const SystemTable server_tables[];
