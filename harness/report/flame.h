/* A differential flame graph. */
#pragma once

#include "analysis/explanation.h"
#include "base/xml.h"

/* Adds the graph of breakdown->stacks to `parent`. A frame's width is the sum of the larger of the
 * two costs of each of its stacks, so that removed code is visible too. Its colour shows its
 * change, including callees. */
void flame_draw_graph(xmlNode *parent, const CostBreakdown *breakdown);
