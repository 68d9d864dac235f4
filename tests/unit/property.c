/* Runs the fuzz targets on seeded random mutations of their valid inputs. */
#include "unit.h"

#include "fuzz/targets.h"

enum { TRIAL_COUNT = 1500 };

/* Replaces one byte of `data`, or deletes or duplicates a short range. */
static void mutate_input(GString *data, GRand *random)
{
    static const char special_bytes[] = "\0\n\r\"\\,;.-e9{}\033\xff";
    gssize offset = g_rand_int_range(random, 0, (gint32)data->len);
    gssize length = g_rand_int_range(random, 0, (gint32)MIN(24, (gssize)data->len - offset)) + 1;
    g_autofree char *fragment = g_memdup2(data->str + offset, (gsize)length);
    switch (g_rand_int_range(random, 0, 4)) {
    case 0:
        data->str[offset] = (char)g_rand_int(random);
        break;
    case 1:
        data->str[offset] = special_bytes[g_rand_int_range(random, 0, sizeof special_bytes - 1)];
        break;
    case 2:
        g_string_erase(data, offset, length - (length == (gssize)data->len));
        break;
    default:
        g_string_insert_len(data, offset, fragment, length);
    }
}

START_TEST(mutated_input_is_rejected_or_parsed_safely)
{
    g_autoptr(GBytes) seed = fuzz_targets[_i].seed();
    ck_assert(fuzz_targets[_i].parse_input(seed));
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int accepted_count = 0;
    for (int trial = 0; trial < TRIAL_COUNT; trial++) {
        g_autoptr(GString) data =
            g_string_new_len(g_bytes_get_data(seed, nullptr), (gssize)g_bytes_get_size(seed));
        for (int i = 0; i <= trial % 3; i++)
            mutate_input(data, random);
        g_autoptr(GBytes) input = g_bytes_new(data->str, data->len);
        accepted_count += fuzz_targets[_i].parse_input(input);
    }
    ck_assert(accepted_count > 0 && accepted_count < TRIAL_COUNT);
}
END_TEST

const TestEntry property_tests[] = {
    TEST_EACH(mutated_input_is_rejected_or_parsed_safely, fuzz_targets),
    {0},
};
