/* Verifying and salvaging a stored database. */
#include "client/library/library.h"
#include "storage/disk/disk.h"

bool counterdb_check(const char *directory, const char *salvage_to, counterdb_check_report *out,
                     counterdb_error *error) {
    Error err = {0};
    CheckReport found = {0};
    if (!store_check(directory, salvage_to, &library_budget, &found, &err))
        return report(&err, error);
    *out = (counterdb_check_report){.tables = found.tables, .rows = found.rows, .damaged = error_is_set(&found.damage)};
    report(&found.damage, &out->damage);
    static_assert(sizeof out->lost == sizeof found.lost, "it is copied whole");
    memcpy(out->lost, found.lost, sizeof out->lost);
    return true;
}
