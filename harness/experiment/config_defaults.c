#include "experiment/config_defaults.h"

#include "base/list.h"

enum { MAX_ADAPTIVE_ROUNDS = 100'000, MIN_GATE_ROUNDS = 3 };
static constexpr double DEFAULT_BUDGET_S = 3600;

#define SET_DEFAULT(member, value) ((member) = (member) < 0 ? (value) : (member))

void config_set_common_defaults(ExperimentConfig *config)
{
    if (!config->workloads->len) {
        g_autoptr(json_t) workloads =
            json_pack("{s:[sss]}", "workloads", "getppid", "eventfd", "open");
        fields_read(config_fields, workloads, nullptr, config, nullptr);
    }
    SET_DEFAULT(config->accel, BACKEND_CHOICE_AUTO);
    SET_DEFAULT(config->seed, g_random_int_range(0, 1'000'000));
    SET_DEFAULT(config->timeout_s, 600);
    SET_DEFAULT(config->boot_timeout_s, 300);
    SET_DEFAULT(config->comparison_options.margin, COMPARISON_DEFAULT_MARGIN);
}

static int divide_round_up(int dividend, int divisor)
{
    g_assert(divisor > 0);
    return (dividend + divisor - 1) / divisor;
}

void config_set_default_sizes(ExperimentConfig *config, const MeasurementBackend *backend)
{
    bool has_gate = config->comparison_options.fail_above >= 0;
    int required_runs = has_gate ? GATE_MIN_RUN_COUNT : 1;
    /* Counts vary little between boots, so a gate's runs go into the fewest rounds. */
    int runs_per_boot = backend->counts_instructions
                            ? divide_round_up(required_runs, MAX(config->rounds, MIN_GATE_ROUNDS))
                            : 0;
    bool is_suite = backend->max_jobs_with_default_runs &&
                    config->jobs->len > backend->max_jobs_with_default_runs;
    FOR_EACH (const Job, job, config->jobs)
        is_suite &= job->builtin != nullptr;
    SET_DEFAULT(config->runs, MAX(is_suite ? 1 : backend->default_runs, runs_per_boot));
    if (config->rounds < 0)
        SET_DEFAULT(config->min_gate_runs, GATE_MIN_RUN_COUNT);

    bool adds_rounds = config->precision >= 0 || has_gate;
    if (adds_rounds && config->rounds < 0 && config_allows_early_stop(config))
        SET_DEFAULT(config->budget_s, DEFAULT_BUDGET_S);
    if (config_is_adaptive(config))
        SET_DEFAULT(config->rounds, MAX_ADAPTIVE_ROUNDS);
    int rounds = MAX(backend->default_rounds, divide_round_up(required_runs, config->runs));
    int multiple = MAX(config->layouts, config->shard.count);
    SET_DEFAULT(config->rounds, divide_round_up(rounds, multiple) * multiple);
}

/* Keeps only QEMU's and the workload's CPU of -c, for a guest with one vCPU. */
static void truncate_cpu_list(ExperimentConfig *config)
{
    g_array_set_size(config->host_cpus, 2);
    g_ptr_array_set_size(config->cpus, 0);
    FOR_EACH_VALUE (int, cpu, config->host_cpus)
        g_ptr_array_add(config->cpus, g_strdup_printf("%d", cpu));
}

void config_apply_backend(ExperimentConfig *config, const MeasurementBackend *backend)
{
    bool counting = backend->counts_instructions;
    config->accel = backend_get_choice_index(backend);
    if (!config->cpu_model)
        config->cpu_model = g_strdup(backend->default_cpu_model);
    if (!backend->simulates_cpu)
        g_clear_pointer(&config->cpu_profile, g_free);
    config_set_default_sizes(config, backend);
    SET_DEFAULT(config->warmups, backend->default_warmups);
    SET_DEFAULT(config->order, counting ? ORDER_PARALLEL : ORDER_INTERLEAVED);
    if (counting && config->host_cpus->len)
        truncate_cpu_list(config);
    jobs_add_backend_metrics(config->jobs, backend, config->counters);
}
