/* Who boots with whom, and in which order guests take their turns. */
#pragma once

#include "experiment/comparison_options.h"

/* Splits the variants into groups of at most `capacity` (2 or more), so that both sides of every
 * VariantPair share a group. Each group is a GArray of guint, in ascending order. */
GPtrArray *schedule_make_groups(guint variant_count, const GArray *pairs, guint capacity);

/* The random stream of one round, the same whatever rounds came before. */
GRand *schedule_new_random(int seed, int round);

/* The runs of one guest in one turn of an interleaved round. */
typedef struct {
    int warmup_count;
    int run_count; /* 0 or less after the last turn */
} Turn;

/* Divides the `run_count` measured runs of a job into turns, and returns one of them. */
Turn schedule_get_turn(int run_count, int warmup_count, guint turn_index);

/* Fills order[0..count) for turn number `turn`. An even turn gets a new random order and the next
 * one its reverse, so that steady drift and a place in the order favour nobody. */
void schedule_get_turn_order(GRand *random, guint turn, guint *order, guint count);

/* One host's share of the rounds. `number` counts from 1. */
typedef struct {
    int number, count;
} Shard;

enum { MAX_SHARDS = 1000 };

/* "2/4". For those who count from 0, 0/4 is 4/4. */
bool schedule_parse_shard(const char *text, Shard *shard, GError **error);
bool schedule_has_round(Shard shard, int round);
/* The variant that boots at `position` of a sequential round. Alternate rounds boot in reverse,
 * both within a shard and across shards, so that a drift of the host favours no variant. */
guint schedule_get_sequential_variant(Shard shard, int round, guint position, guint variant_count);
