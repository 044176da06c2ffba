/* The tables of functions that the registry lists. Each ends with `{0}`. */
#pragma once
#include "sql/functions/function.h"

extern const Function arithmetic_functions[], math_functions[], rounding_functions[], random_functions[];
extern const Function bit_functions[], choice_functions[];
extern const Function string_functions[], like_functions[], regex_functions[], digest_functions[];
extern const Function time_functions[], bucket_functions[], extract_functions[], series_functions[];
extern const Function time_picture_functions[], number_picture_functions[], format_functions[], environment_functions[];
extern const Function histogram_functions[], array_functions[], array_agg_functions[];
extern const Function regression_functions[], counter_functions[], bit_aggregate_functions[], string_agg_functions[];
extern const Function sum_functions[], variance_functions[], extreme_functions[], holistic_functions[],
    window_functions[];
extern const Function label_functions[], sample_functions[];
/* The function of each file format in turn, then NULL. */
const Function *file_function_at(size_t index);
extern const Function profile_functions[], event_functions[];
