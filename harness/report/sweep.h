/* Plots of the change against a workload's swept parameter, with confidence bands. */
#pragma once

#include "report/plot.h"

/* Adds a section with the plots of each sweep to `body`, unless there is no sweep. */
void sweep_draw_all(xmlNode *body, const Analysis *analysis);
