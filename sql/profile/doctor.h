/* `counterdb doctor`: what this machine can count, how to get more, and whether its counts are right. */
#pragma once
#include "storage/base/buffer.h"

/* Appends the report as lines, in a second or two. `*is_sound` is false if some count was not as expected. */
MUST_USE bool doctor_examine(Buffer *out, bool *is_sound, Error *err);
