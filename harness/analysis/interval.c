#include "analysis/interval.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>

Moments moments_compute(const double *values, size_t count)
{
    return (Moments){(double)count, count ? gsl_stats_mean(values, 1, count) : NAN,
                     count > 1 ? gsl_stats_sd(values, 1, count) : NAN};
}

double estimate_get_mean(const Estimate *estimate)
{
    return estimate->first.mean - (estimate->second.count > 0 ? estimate->second.mean : 0);
}

/* Returns the half-width of the confidence sequence with prior precision `c`.
 *
 * The t test's likelihood ratio, mixed over a normal prior of precision c on mean / deviation, is a
 * martingale for any variance:
 *     sqrt(c / (n + c)) * ((n + c) V / ((n + c) V - S^2))^(n/2),
 * where S and V are the sum and the sum of squares about the hypothesized mean. By Ville's
 * inequality, the probability that it ever reaches 1 / alpha is at most alpha. The radius is the
 * distance from the sample mean at which it equals 1 / alpha. */
static double get_sequence_radius(double c, Moments moments, double alpha)
{
    double n = moments.count;
    double a = pow(alpha * alpha * c / (n + c), 1 / n);
    double denominator = (n + c) * a - c;
    return denominator > 0 ? moments.deviation * sqrt((n - 1) / n * (n + c) * (1 - a) / denominator)
                           : INFINITY;
}

static double get_squared_standard_error(Moments moments)
{
    return moments.deviation * moments.deviation / moments.count;
}

double interval_get_half_width(IntervalRule rule, const Estimate *estimate, double alpha)
{
    Moments a = estimate->first;
    Moments b = estimate->second;
    bool two_samples = b.count > 0;
    if (a.count < 2 || (two_samples && b.count < 2))
        return INFINITY;
    if (rule.sequential)
        return two_samples ? get_sequence_radius(rule.prior_precision, a, alpha / 2) +
                                 get_sequence_radius(rule.prior_precision, b, alpha / 2)
                           : get_sequence_radius(rule.prior_precision, a, alpha);

    double variance_a = get_squared_standard_error(a);
    double variance_b = two_samples ? get_squared_standard_error(b) : 0;
    if (variance_a + variance_b == 0)
        return 0;
    /* Welch's degrees of freedom. */
    double degrees_of_freedom = two_samples
                                    ? (variance_a + variance_b) * (variance_a + variance_b) /
                                          (variance_a * variance_a / (a.count - 1) +
                                           variance_b * variance_b / (b.count - 1))
                                    : a.count - 1;
    return gsl_cdf_tdist_Qinv(alpha / 2, degrees_of_freedom) * sqrt(variance_a + variance_b);
}

/* The two-sided mixture is the mean of two one-sided martingales, and the one on the side opposite
 * to the data is below 1. So when the mixture reaches 1 / x, the other has reached 2 / x - 1. */
double interval_get_one_sided_half_width(IntervalRule rule, const Estimate *estimate, double alpha)
{
    return interval_get_half_width(rule, estimate,
                                   rule.sequential ? 2 * alpha / (1 + alpha) : 2 * alpha);
}
