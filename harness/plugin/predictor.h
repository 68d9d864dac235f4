/* Predicts conditional and indirect branches. A branch goes to its usual target, unless it was
 * mispredicted before with the same outcomes of the last 64 conditional branches. No address
 * selects an entry, so a kernel's layout does not affect the result. */
#pragma once

#include <stdint.h>

enum { PREDICTOR_INDEX_BITS = 15, PREDICTOR_MAX_CONFIDENCE = 3 };

typedef struct {
    uint32_t target;
    uint32_t confidence;
} Prediction;

/* The state of one branch instruction. It starts zeroed, which predicts target 0. */
typedef struct {
    Prediction usual;
    uint32_t id; /* 0 until it is mispredicted */
} Branch;

typedef struct {
    uint64_t key;
    Prediction prediction;
} PredictorEntry;

/* It starts zeroed. */
typedef struct {
    uint64_t history;
    uint32_t branch_count;
    PredictorEntry entries[1 << PREDICTOR_INDEX_BITS];
} Predictor;

/* Returns whether `prediction` was wrong, and trains it. */
static inline bool prediction_update(Prediction *prediction, uint32_t target)
{
    bool is_wrong = prediction->target != target;
    if (!is_wrong)
        prediction->confidence += prediction->confidence < PREDICTOR_MAX_CONFIDENCE;
    else if (prediction->confidence)
        prediction->confidence--;
    else
        prediction->target = target;
    return is_wrong;
}

/* Returns whether the jump of `branch` to `target` is mispredicted, and trains the predictor. */
static inline bool predictor_resolve_branch(Predictor *predictor, Branch *branch, uint32_t target)
{
    if (!branch->id) {
        /* The first execution only sets the usual target. */
        bool is_first = !branch->usual.confidence;
        bool is_wrong = prediction_update(&branch->usual, target);
        if (is_first)
            branch->usual.confidence = 1;
        else if (is_wrong)
            branch->id = ++predictor->branch_count;
        return is_wrong;
    }
    uint64_t key = (predictor->history + branch->id * UINT64_C(0xd6e8feb86659fd93)) *
                   UINT64_C(0x9e3779b97f4a7c15);
    PredictorEntry *entry = &predictor->entries[key >> (64 - PREDICTOR_INDEX_BITS)];
    if (entry->key == key)
        return prediction_update(&entry->prediction, target);
    bool is_wrong = prediction_update(&branch->usual, target);
    if (is_wrong)
        *entry = (PredictorEntry){key, {target}};
    return is_wrong;
}

static inline bool predictor_resolve_conditional(Predictor *predictor, Branch *branch,
                                                 bool is_taken)
{
    bool is_wrong = predictor_resolve_branch(predictor, branch, is_taken);
    predictor->history = predictor->history << 1 | is_taken;
    return is_wrong;
}
