/* Which events a profile counts, and the top-down shares that they give. */
#pragma once
#include "counters/topdown.h"
#include "sql/profile/findings.h"

/* Those that `SET profile_events` names, or the main metrics if it names none. */
MUST_USE bool profile_choose_events(Text names, EventList *out, Error *err);
/* Whether the names leave the choice to us. The query may then run several times, so that no event takes turns. */
bool profile_events_are_usual(Text names);
/* False unless all of level 1 was counted. Then `out->used` has a bit for each of the profile's events that it took. */
bool profile_topdown(const Profile *profile, const ProfiledOperator *op, Topdown *out);
