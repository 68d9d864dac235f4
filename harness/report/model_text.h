/* The sentences of a report on simulated events and on published figures. */
#pragma once

#include "analysis/analysis.h"

/* Returns the row's change, the model's range, and the events that account for most of it. The row
 * must have `event_rows`. */
char *model_text_format_events(const ComparisonRow *row);
/* Returns the row's change beside the published `figure`. */
char *model_text_format_published(const ComparisonRow *row, const PublishedFigure *figure);
