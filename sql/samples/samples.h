/* The table functions that make sense of samples. */
#pragma once
#include "sql/formats/samples_table.h"
#include "sql/samples/recordings.h"

Source *interval_counts_source(const SourceCall *call, Error *err);
Source *interval_metrics_source(const SourceCall *call, Error *err);
Source *chosen_recordings_source(const SourceCall *call, Error *err);
Source *summary_source(const SourceCall *call, Error *err);
Source *summary_metrics_source(const SourceCall *call, Error *err);
Source *summary_notes_source(const SourceCall *call, Error *err);
Source *topdown_source(const SourceCall *call, Error *err);
Source *timeline_source(const SourceCall *call, Error *err);
Source *phases_source(const SourceCall *call, Error *err);
Source *hotspots_source(const SourceCall *call, Error *err);
Source *history_source(const SourceCall *call, Error *err);
Source *compare_source(const SourceCall *call, Error *err);

/* Whether `metrics` has a column of this name that is no metric. */
bool metrics_reserve_name(const char *name);
