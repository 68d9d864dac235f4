/* libFuzzer's entry points. The last argument is a corpus directory, whose name selects the target.
 */
#include "targets.h"

#include "base/file.h"

// NOLINTBEGIN(misc-use-internal-linkage): libFuzzer calls these
int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const guint8 *data, size_t size);
// NOLINTEND(misc-use-internal-linkage)

static const FuzzTarget *target;

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    const char *corpus = (*argv)[*argc - 1];
    for (size_t i = 0; i < FUZZ_TARGET_COUNT; i++)
        target = g_str_has_suffix(corpus, fuzz_targets[i].name) ? &fuzz_targets[i] : target;
    if (!target)
        g_error("the corpus directory %s does not end in the name of a fuzz target", corpus);
    g_autoptr(GBytes) seed = target->seed();
    g_autofree char *path = g_build_filename(corpus, "seed", nullptr);
    g_assert_true(file_create_directory(corpus, 0777, nullptr) &&
                  file_replace(path, g_bytes_get_data(seed, nullptr),
                               (gssize)g_bytes_get_size(seed), 0666, nullptr));
    return 0;
}

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size)
{
    g_autoptr(GBytes) input = g_bytes_new_static(data, size);
    if (size)
        target->parse_input(input);
    return 0;
}
