/* sys.recordings and sys.formulas. */
#pragma once
#include "sql/sys/system.h"

extern const SystemTable recording_tables[];
