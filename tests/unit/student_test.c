#include "sql/samples/student.h"
#include <criterion/criterion.h>
#include <math.h>

Test(student, agrees_with_the_closed_forms_for_one_and_two_degrees) {
    for (int step = 0; step < 60; step++) {
        double t = step * step / 50.0;
        cr_expect_float_eq(student_tails(t, 1), 1 - 2 * atan(t) / M_PI, 1e-12);
        cr_expect_float_eq(student_tails(-t, 2), 1 - t / sqrt(2 + t * t), 1e-12);
    }
}

Test(student, gives_the_critical_values_of_the_tables) {
    cr_expect_float_eq(student_critical(0.05, 1), 12.706, 1e-3);
    cr_expect_float_eq(student_critical(0.05, 18), 2.101, 1e-3);
    cr_expect_float_eq(student_critical(0.01, 5), 4.032, 1e-3);
    cr_expect_float_eq(student_critical(0.05, 1e6), 1.960, 1e-3);
}
