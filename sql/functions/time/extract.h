/* The fields of a timestamp or an interval. */
#pragma once
#include "storage/base/calendar.h"

/* A field is a TimeUnit, or one of these. */
enum { FIELD_EPOCH = UNIT_MILLENNIUM + 1, FIELD_DOW, FIELD_ISODOW, FIELD_DOY, FIELD_ISOYEAR, FIELD_JULIAN, FIELD_ZONE };

double timestamp_field(int64_t timestamp, int field);
/* NaN for a field that intervals lack. */
double interval_field(Interval interval, int field);
