#include "experiment/config_validate.h"

#include "base/error.h"
#include "base/list.h"

static constexpr int MAX_SAMPLES_PER_ROUND = 100'000'000;

static bool validate_shards_and_layouts(const ExperimentConfig *config, GError **error)
{
    if (config_allows_early_stop(config))
        return true;
    if (config->precision >= 0)
        return FAIL(error, "--precision cannot be combined with %s: give --rounds or --budget",
                    config->shard_text ? "shards" : "layouts");
    int min_rounds = MAX(config->shard.count, config->layouts);
    return config->rounds < 0 || config->rounds >= min_rounds ||
           FAIL(error, "%d %s need as many rounds: raise --rounds", min_rounds,
                min_rounds == config->layouts ? "layouts" : "shards");
}

static bool validate_comparisons(const ExperimentConfig *config, GError **error)
{
    const ComparisonOptions *options = &config->comparison_options;
    if (options->fail_above >= 0 && config->pairs->len == config->control)
        return FAIL(error, "a gate needs two variants: give another kernel or --variant");
    if (options->fail_above >= 0 && !options->baseline && !options->compare->len)
        return FAIL(error, "a gate needs its baseline named: add --baseline NAME");
    return config->precision < 0 || config->pairs->len ||
           FAIL(error, "--precision needs two variants: give another, or --control");
}

static bool validate_guest_settings(const ExperimentConfig *config, GError **error)
{
    int cpu_count = (int)config->host_cpus->len;
    int expected_count = 1 + (config->vcpus < 0 ? 2 : config->vcpus);
    if (cpu_count && cpu_count != expected_count)
        return FAIL(error, "cpus: expected %d, one for QEMU and one for each vCPU, but got %d",
                    expected_count, cpu_count);
    if (config->connect &&
        !g_regex_match_simple("^qemu(\\+unix)?:///", config->connect, G_REGEX_RAW, 0))
        return FAIL(error,
                    "connect is \"%s\": expected a daemon on this host, as in qemu:///system",
                    config->connect);
    if (config->max_resident_guests > 0 && config->order == ORDER_SEQUENTIAL)
        return FAIL(error,
                    "--together is %d, but --order sequential runs one guest at a time: use "
                    "--order interleaved, or leave out --together",
                    config->max_resident_guests);
    if (config->ssh_key_path && !config->image)
        return FAIL(error, "--key is for an image: add -i IMAGE, or remove --key");
    return !config->packages->len || !config->image ||
           FAIL(error, "--packages is for an image that kdelta builds: remove it or -i");
}

bool config_validate_output(const ExperimentConfig *config, GError **error)
{
    guint matrix_count = 0;
    FOR_EACH (const Job, job, config->jobs)
        for (guint i = 0; i < job->metrics->len; i++) {
            /* The simulated cost that kdelta adds to a program's own metric is not for -o. */
            const Metric *metric = &g_array_index(job->metrics, Metric, i);
            matrix_count += !i || !metric->has_events || metric->spec;
        }
    if ((double)matrix_count * config->variants->len * config->runs > MAX_SAMPLES_PER_ROUND)
        return FAIL(error, "a round would have over %d samples: lower --runs",
                    MAX_SAMPLES_PER_ROUND);
    return !config->csv_path || matrix_count == 1 ||
           FAIL(error,
                "-o holds one matrix, but this experiment has %u: name one workload with -w, or "
                "remove -o and find all matrices in the results directory",
                matrix_count);
}

bool config_validate(const ExperimentConfig *config, GError **error)
{
    FOR_EACH (const PublishedFigure, figure, config->published)
        if (!figure->workload || !figure->baseline || !figure->variant || !figure->figure ||
            !figure->source)
            return FAIL(error,
                        "published, item %u: give \"workload\", \"baseline\", \"variant\", "
                        "\"figure\" and \"source\"",
                        figure_index + 1);
    return validate_shards_and_layouts(config, error) && validate_comparisons(config, error) &&
           validate_guest_settings(config, error) && config_validate_output(config, error);
}

bool config_validate_backend(const ExperimentConfig *config, const MeasurementBackend *backend,
                             GError **error)
{
    if (backend->counts_instructions && config->vcpus > 1)
        return FAIL(error, "counting needs exactly one vCPU: remove --vcpus, or use a timed clock "
                           "(--accel kvm)");
    if (!backend->counts_instructions && config->order == ORDER_PARALLEL)
        return FAIL(error, "timed guests would disturb each other in parallel: remove --order");
    if (!backend->is_native && config->cpu_model && g_str_has_prefix(config->cpu_model, "host"))
        return FAIL(error, "the CPU model \"host\" needs KVM: name a model, such as qemu64");
    return backend->is_native || config->host_pages <= HOST_PAGES_AUTO ||
           FAIL(error, "--host-pages needs KVM, but --accel is %s: remove it", backend->name);
}
