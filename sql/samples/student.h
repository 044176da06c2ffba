/* Student's t distribution, for any positive degrees of freedom. */
#pragma once

/* The chance of a value at least as far from 0 as `t`, on either side. */
double student_tails(double t, double freedom);
/* The positive t for which that chance is `probability`. */
double student_critical(double probability, double freedom);
