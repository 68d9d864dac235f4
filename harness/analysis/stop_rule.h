/* Decides whether an adaptive experiment needs another round. */
#pragma once

#include "experiment/config.h"
#include "store/dataset.h"

/* The StopRule of adaptive experiments. Returns STOP_NONE if another round is needed, otherwise
 * STOP_GATE, STOP_PRECISION, STOP_STALLS, STOP_MODEL or STOP_FAILURES. */
StopReason stop_rule_evaluate(Dataset *dataset, const ExperimentConfig *experiment);
