/* sys.tables, sys.columns, sys.storage, sys.settings, sys.optimizations and sys.functions. */
#pragma once
#include "sql/bind/system_tables.h"

extern const SystemTable catalog_tables[];
