/* sys.recordings and sys.formulas. */
#pragma once
#include "sql/bind/system_tables.h"

extern const SystemTable recording_tables[];
