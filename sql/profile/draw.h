/* Profiles as people read them. */
#pragma once
#include "sql/profile/findings.h"
#include "sql/profile/page.h"

/* Appends the operator tree with its figures, and says where they came from. */
MUST_USE bool draw_profile(const Profile *profile, int64_t width, Buffer *out, Error *err);
/* Only the tree, the advice and the time taken. */
MUST_USE bool draw_preview(const Profile *profile, int64_t width, Buffer *out, Error *err);

/* The column head for one of the main metrics. */
const char *metric_heading(Metric metric);
/* With ~ before an estimate; or ? if it is not known. */
Label label_figure(Figure figure);
