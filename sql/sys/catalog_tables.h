/* sys.tables, sys.columns, sys.storage, sys.settings, sys.optimizations and sys.functions. */
#pragma once
#include "sql/sys/system.h"

extern const SystemTable catalog_tables[];
