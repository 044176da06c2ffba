/* counterdb_doctor. */
#include "sql/profile/doctor.h"
#include "client/library/library.h"
#include <stdio.h>

bool counterdb_doctor(counterdb_doctor_report *out, counterdb_error *error) {
    Error err = {0};
    Buffer text = {.budget = &library_budget};
    bool ok = doctor_examine(&text, &out->sound, &err);
    if (ok)
        snprintf(out->text, sizeof out->text, "%.*s", (int)text.size, text.data);
    buffer_reset(&text);
    return ok || report(&err, error);
}
