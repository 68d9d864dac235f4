/* Figures from a publication, which a report shows beside its own. */
#pragma once

#include "experiment/field.h"

typedef struct {
    char *workload;
    char *baseline, *variant; /* the names of VariantSpecs */
    char *figure, *source;
} PublishedFigure;

extern const Record published_figure_record;
