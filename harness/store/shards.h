/* Merges the results directories of one experiment's shards. */
#pragma once

#include "store/dataset.h"

/* --slurm names each shard's directory with this prefix and the shard's number. */
#define SHARDS_DIRECTORY_PREFIX "shard-"

/* Returns the paths of the subdirectories of `directory` that hold a shard. The array is empty if
 * `directory` itself has a manifest. */
GPtrArray *shards_find(const char *directory);
/* Reads one or more shard `directories` into a dataset with the path `dataset_path`. Fails if a
 * shard is duplicated or from another experiment. A missing or unfinished one is only noted in the
 * dataset. */
[[nodiscard]] Dataset *shards_merge(const GPtrArray *directories, const char *dataset_path,
                                    GError **error);
