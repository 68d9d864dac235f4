#include "run/rounds.h"

#include "base/list.h"
#include "base/memory.h"
#include "run/boot.h"
#include "run/boot_measure.h"
#include "run/parallel.h"

static void flush_store(Session *session)
{
    GError *error = nullptr;
    store_flush(session->store, &error);
    session_set_store_error(session, error);
}

static void emit_round_event(Session *session, int round)
{
    session_emit_event(session, (Event){EVENT_ROUND, .round = round}, 0);
}

/* Rounds whose boots do not take turns, as in a sequential or parallel order. */
typedef struct {
    Session *session;
    const int *rounds;
} IndependentBoots;

/* Runs the boot at `index`, counted over all variants of all rounds, from start to finish. */
static void run_independent_boot(guint index, void *context)
{
    const IndependentBoots *boots = context;
    Session *session = boots->session;
    const ExperimentConfig *config = session->plan->config;
    guint variant_count = config->variants->len;
    guint position = index % variant_count;
    int round = boots->rounds[index / variant_count];
    guint variant_index =
        config->order == ORDER_SEQUENTIAL
            ? schedule_get_sequential_variant(config->shard, round, position, variant_count)
            : position;
    /* The first boot must start regardless, since the others wait for its calibration. */
    if (index > 0 && session_should_stop(session))
        return;
    if (position == 0)
        emit_round_event(session, round);
    Boot *boot = boot_start(session, variant_index, round, 0, index == 0);
    for (guint job_index = 0; job_index < config->jobs->len; job_index++)
        boot_measure_job(boot, job_index, config->warmups, config->runs);
    boot_finish(boot);
    /* Only after a complete round, so that the rows of the matrices are in the variants' order. */
    if (session->plan->concurrency.parallel_boots == 1 && position == variant_count - 1)
        flush_store(session);
}

/* Measures one job on paused guests, which take turns. Each turn resumes a guest, warms it up,
 * measures it and pauses it, even if it also had the last turn, which would otherwise favor it. */
static void interleave_job(Session *session, Boot **boots, guint boot_count, guint job_index,
                           GRand *random)
{
    const ExperimentConfig *config = session->plan->config;
    g_autofree guint *order = g_new(guint, boot_count);
    Turn turn;
    for (guint turn_index = 0;
         (turn = schedule_get_turn(config->runs, config->warmups, turn_index)).run_count > 0;
         turn_index++) {
        schedule_get_turn_order(random, turn_index, order, boot_count);
        for (guint i = 0; i < boot_count && !session_should_stop(session); i++) {
            Boot *boot = boots[order[i]];
            boot_set_paused(boot, false);
            boot_measure_job(boot, job_index, turn.warmup_count, turn.run_count);
            boot_set_paused(boot, true);
        }
    }
}

static void run_interleaved_round(Session *session, int round)
{
    const RunPlan *plan = session->plan;
    g_autoptr(GRand) random = schedule_new_random(plan->config->seed, round);
    emit_round_event(session, round);
    FOR_EACH (const GArray, group, plan->concurrency.groups) {
        g_autofree Boot **boots = g_new(Boot *, group->len);
        g_autofree guint *order = g_new(guint, group->len);
        schedule_get_turn_order(random, 0, order, group->len);
        /* One at a time: a kernel that boots on a contended CPU miscalibrates its clocks. */
        for (guint i = 0; i < group->len; i++) {
            guint variant_index = g_array_index(group, guint, order[i]);
            boots[i] = boot_start(session, variant_index, round, (int)group_index, i == 0);
            boot_set_paused(boots[i], true);
        }
        for (guint job_index = 0; job_index < plan->config->jobs->len; job_index++)
            interleave_job(session, boots, group->len, job_index, random);
        for (guint i = 0; i < group->len; i++)
            boot_finish(boots[i]);
    }
}

/* Runs the first of the `pending_count` rounds, as many as can run before the next check of the
 * stop rule. Returns their number. */
static guint run_next_rounds(Session *session, const int *rounds, guint pending_count)
{
    const ExperimentConfig *config = session->plan->config;
    guint thread_count = session->plan->concurrency.parallel_boots;
    guint variant_count = config->variants->len;
    if (config->order == ORDER_INTERLEAVED && variant_count > 1) {
        run_interleaved_round(session, rounds[0]);
        return 1;
    }
    guint round_count = config_is_adaptive(config)
                            ? CLAMP(thread_count / variant_count, 1, pending_count)
                            : pending_count;
    parallel_run_tasks(run_independent_boot, &(IndependentBoots){session, rounds},
                       round_count * variant_count, thread_count);
    return round_count;
}

/* `expected_duration_s` is the expected duration of the next call of run_next_rounds(). */
static StopReason get_stop_reason(Session *session, StopRule *stop_rule, guint pending_count,
                                  double expected_duration_s)
{
    const ExperimentConfig *config = session->plan->config;
    Dataset *dataset = store_get_dataset(session->store);
    if (session_should_stop(session))
        return deadline_get_stop_signal() ? STOP_SIGNAL : STOP_ERROR;
    if (!pending_count)
        return STOP_ROUNDS;
    if (!config_is_adaptive(config) || !dataset->rounds)
        return STOP_NONE;
    StopReason reason = config_allows_early_stop(config) ? stop_rule(dataset, config) : STOP_NONE;
    double elapsed_s = clock_get_monotonic_s() - session->start_time_s;
    if (!reason && config->budget_s >= 0 && elapsed_s + expected_duration_s > config->budget_s)
        return STOP_BUDGET;
    return reason;
}

bool rounds_run(const RunPlan *plan, Store *store, StopRule *stop_rule, EventCallback *on_event,
                GError **error)
{
    guint boots_per_round = plan->concurrency.boots_per_round;
    g_autoptr(GArray) pending = ARRAY_NEW(int);
    for (int round = 0; round < plan->config->rounds; round++)
        if (schedule_has_round(plan->config->shard, round) &&
            !store_has_round(store, round, boots_per_round))
            g_array_append_val(pending, round);
    g_auto(Session) session = {plan, store, on_event,
                               .planned_boot_count = (double)pending->len * boots_per_round};
    session_init(&session);

    StopReason reason;
    double expected_duration_s =
        store_get_elapsed_s(store) / MAX(store_get_dataset(store)->rounds, 1);
    for (guint done = 0; !(reason = get_stop_reason(&session, stop_rule, pending->len - done,
                                                    expected_duration_s));) {
        double start_s = clock_get_monotonic_s();
        done += run_next_rounds(&session, &g_array_index(pending, int, done), pending->len - done);
        flush_store(&session);
        expected_duration_s = clock_get_monotonic_s() - start_s;
    }
    GError *finish_error = nullptr;
    store_finish(store, reason, &finish_error);
    session_set_store_error(&session, finish_error);
    if (!session.store_error)
        return true;
    g_propagate_error(error, g_steal_pointer(&session.store_error));
    return false;
}
