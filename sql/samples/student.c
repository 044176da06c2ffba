#include "sql/samples/student.h"
#include <float.h>
#include <math.h>

static double log_gamma(double x) {
    int sign;
    return lgamma_r(x, &sign);
}

static double away_from_zero(double x) { return fabs(x) < DBL_MIN ? DBL_MIN : x; }

/* The regularised incomplete beta function by its continued fraction (DLMF 8.17.22), evaluated by Lentz's method.
 * It converges quickly for x below (a + 1) / (a + b + 2). */
static double incomplete_beta(double x, double a, double b) {
    enum { MAX_TERMS = 10000 };
    double fraction = 1, above = 1, below = 0;
    for (int term = 1; term < MAX_TERMS; term++) {
        double m = floor(term / 2.0);
        double d = term % 2 == 0 ? m * (b - m) * x / ((a + term - 1) * (a + term))
                                 : -(a + m) * (a + b + m) * x / ((a + term - 1) * (a + term));
        below = 1 / away_from_zero(1 + d * below);
        above = away_from_zero(1 + d / above);
        fraction *= above * below;
        if (fabs(above * below - 1) < 4 * DBL_EPSILON)
            break;
    }
    return exp(a * log(x) + b * log1p(-x) + log_gamma(a + b) - log_gamma(a) - log_gamma(b)) / (a * fraction);
}

double student_tails(double t, double freedom) {
    double x = freedom / (freedom + t * t), a = freedom / 2, b = 0.5;
    return x < (a + 1) / (a + b + 2) ? incomplete_beta(x, a, b) : 1 - incomplete_beta(1 - x, b, a);
}

double student_critical(double probability, double freedom) {
    enum { HALVINGS = 60 };
    double low = 1e-6, high = 1e12;
    for (int i = 0; i < HALVINGS; i++) {
        double middle = sqrt(low * high);
        *(student_tails(middle, freedom) > probability ? &low : &high) = middle;
    }
    return high;
}
