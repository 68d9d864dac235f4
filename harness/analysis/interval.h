/* Confidence intervals for a mean, or for the difference of two means. */
#pragma once

#include <stddef.h>

typedef struct {
    /* Selects a confidence sequence, which is valid under optional stopping, over a t interval. */
    bool sequential;
    /* The precision of the sequence's prior, which must not depend on the data. A smaller value
     * gives a finite interval with fewer samples, but a wider one with many. */
    double prior_precision;
} IntervalRule;

typedef struct {
    double count, mean, deviation; /* `deviation` is the sample standard deviation */
} Moments;

/* Estimates first.mean - second.mean, or only first.mean if second.count is 0. */
typedef struct {
    Moments first, second;
} Estimate;

/* The mean is NAN if `count` is 0, and the deviation is NAN if `count` is below 2. */
Moments moments_compute(const double *values, size_t count);
double estimate_get_mean(const Estimate *estimate);
/* Returns the half-width of the two-sided interval at significance level `alpha`, or INFINITY if
 * there are too few samples. */
double interval_get_half_width(IntervalRule rule, const Estimate *estimate, double alpha);
/* Like interval_get_half_width(), but returns the distance from the mean to a one-sided bound. */
double interval_get_one_sided_half_width(IntervalRule rule, const Estimate *estimate, double alpha);
