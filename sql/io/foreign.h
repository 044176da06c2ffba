/* Formats that are neither read nor written. They are known only so that they can be refused by name. */
#pragma once
#include "storage/base/error.h"
#include "storage/base/text.h"

/* Each of these is false, with the error, if `head`, the start of a file's data, shows such a format. */
MUST_USE bool refuse_binary_data(Text head, const char *file, Error *err);
/* JSON, XML and the like, which have enough commas to pass for CSV. */
MUST_USE bool refuse_structured_text(Text head, const char *file, Error *err);

/* The binary format that a path's extension stands for, such as "Parquet"; or NULL. */
const char *binary_format_of_path(const char *path);
/* False, with the error, if there is one: COPY would fill the file with text. */
MUST_USE bool refuse_binary_name(const char *path, Error *err);
