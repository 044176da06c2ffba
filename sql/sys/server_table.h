/* sys.server: the state of the database as a whole, in one row. */
#pragma once
#include "sql/sys/system.h"

extern const SystemTable server_tables[];
