#include "unit.h"

#include "base/file.h"
#include "clock.h"
#include "counters.h"
#include "deferred.h"
#include "guest/console.h"
#include "guest/state.h"
#include "guest/state_verify.h"
#include "run/metric_parser.h"

/* The program's output, and the expected number or nullptr. */
static const char *const number_cases[][2] = {
    {"42\n", "42"},      {" +007 \r\n", "7"},
    {"-0.50", "-0.50"},  {".5", "0.5"},
    {"5.", "5"},         {"1.e3", "1e3"},
    {"0", "0"},          {"18446744073709551615", "18446744073709551615"},
    {"", nullptr},       {"1 2", nullptr},
    {"12 ms", nullptr},  {"nan", nullptr},
    {"inf", nullptr},    {"0x10", nullptr},
    {"1,5", nullptr},    {"1e999", nullptr},
    {"1\n2\n", nullptr}, {"\v1.5", nullptr},
};

START_TEST(parse_number_accepts_exactly_one_decimal_number)
{
    g_autofree char *number = metric_parse_number(number_cases[_i][0], nullptr);
    ck_assert_pstr_eq(number, number_cases[_i][1]);
}
END_TEST

START_TEST(truncated_message_yields_only_complete_fields)
{
    g_auto(Message) message = {0};
    message_add_bytes(&message, "data", "a\0b", 3);
    message_add_number(&message, "status", -9);
    ck_assert_int_eq(message_get_number(&message, "status", 0), -9);
    ck_assert_mem_eq(message_get_string(&message, "data"), "a\0b", 4);
    for (size_t size = 1; size < message.size; size++) {
        g_auto(Message) truncated = {g_memdup2(message.data, size), size};
        ck_assert_ptr_null(message_get_string(&truncated, "status"));
    }
}
END_TEST

START_TEST(panic_diagnosis_omits_stack_trace)
{
    g_auto(ConsoleDiagnosis) diagnosis = console_diagnose(
        "\033[!p\033]104\aearly\033[2J\r\n\033\r\nKernel panic - not syncing: VFS: "
        "Unable to mount root fs "
        "on x\r\nCall Trace:\r\n");
    ck_assert_str_eq(diagnosis.cause, "the kernel panicked");
    ASSERT_CONTAINS(diagnosis.lines, "| early\n");
    ASSERT_CONTAINS(diagnosis.lines, "| Kernel panic");
    ASSERT_NOT_CONTAINS(diagnosis.lines, "Call Trace");
    ASSERT_NOT_CONTAINS(diagnosis.lines, "\033");
    ASSERT_CONTAINS(diagnosis.remedy, "CONFIG_SCSI_VIRTIO");
}
END_TEST

static json_t *parse_state_with_cpu_flags(const char *flags)
{
    g_auto(Message) inspection = {0};
    g_autofree char *cpuinfo = g_strconcat("processor\t: 0\nflags\t\t: ", flags, "\n", nullptr);
    message_add_string(&inspection, "/proc/cpuinfo", cpuinfo);
    message_add_string(&inspection, "/sys/kernel/security/lsm", "capability,apparmor");
    message_add_string(&inspection, "log",
                       "<6>[ 0.1] fine\n<4>[    0.2] WARNING: CPU: 0 PID: 1 at a.c:3 f\n");
    return guest_state_parse(&inspection);
}

/* The command line, the CPU flags, and part of the expected error or nullptr. */
static const char *const verification_cases[][3] = {
    {"lsm=apparmor", "fpu", nullptr},
    {"lsm=selinux lsm=\"apparmor\"", "fpu", nullptr},
    {"lsm=", "fpu", "omits apparmor"},
    {"lsm=capability", "fpu", "omits apparmor"},
    {"lsm=apparmor,selinux", "fpu", "requests selinux"},
    {"lsm=aparmor", "fpu", "spelling"},
    {"security=selinux", "fpu", "requests selinux"},
    {"pti=on", "fpu pti", nullptr},
    {"pti=on", "fpu ptix", "PTI is off"},
    {"pti=yes", "fpu", "ignores"},
    {"nopti", "pti", "PTI is on"},
    {"nopcid", "pcid", "PCID is on"},
};

START_TEST(verify_detects_ineffective_lsm_and_pti_parameters)
{
    g_autoptr(json_t) state = parse_state_with_cpu_flags(verification_cases[_i][1]);
    g_autoptr(GError) error = nullptr;
    bool verified = guest_state_verify(state, verification_cases[_i][0], &error);
    if (verification_cases[_i][2])
        ASSERT_FAILS(verified, error, verification_cases[_i][2]);
    else
        ASSERT_OK(verified, error);
    ck_assert_str_eq(json_string_value(json_array_get(json_object_get(state, "warnings"), 0)),
                     "WARNING: CPU: 0 PID: 1 at a.c:3 f");
}
END_TEST

START_TEST(deferred_time_excludes_ticks_and_host_preemption)
{
    const DeferredWindow windows[] = {
        {12, true}, {910, true}, {5000, false}, {10, false}, {110, true}};
    ck_assert_int_eq(deferred_sum_windows_ns(windows, G_N_ELEMENTS(windows)), 1000);
}
END_TEST

START_TEST(emergency_mode_names_the_unmountable_fstab_entries)
{
    const char *log = "kdelta-fstab: /data (file system jfs)\r\n";
    unit_write_file("console", log);
    ck_assert(!console_shows_halt("console"));
    g_autofree char *failed_log = g_strconcat(log, "You are in emergency mode. After\r\n", nullptr);
    unit_write_file("console", failed_log);
    ck_assert(console_shows_halt("console"));
    g_auto(ConsoleDiagnosis) diagnosis = console_diagnose(failed_log);
    ck_assert_str_eq(diagnosis.cause, "the image entered emergency mode");
    ASSERT_CONTAINS(diagnosis.remedy, "cannot mount /data (file system jfs) from");
}
END_TEST

static const CommandResult failed_results[] = {
    {.timed_out = true},
    {.status = SIGKILL, .out_of_memory = true},
    {.status = SIGSEGV},
    {.status = 1 << 8},
};

START_TEST(failed_run_error_includes_tail_of_both_streams)
{
    g_autofree char *padding = g_strnfill(1000, 'x');
    g_autofree char *output = g_strconcat("first ", padding, " last\n", nullptr);
    CommandResult result = failed_results[_i];
    result.stdout_text = output;
    result.stderr_text = "disk is slow\n";
    g_autoptr(GError) error = nullptr;
    ASSERT_FAILS(command_result_check(&result, &error), error, "disk is slow");
    ASSERT_CONTAINS(error->message, "x last");
    ASSERT_NOT_CONTAINS(error->message, "first");
}
END_TEST

START_TEST(number_on_stderr_is_reported_with_hint)
{
    CommandResult result = {.stdout_text = "", .stderr_text = "COUNT|4711|1|lps\n"};
    g_autoptr(GError) error = nullptr;
    g_autofree char *value =
        metric_extract_value(&(Job){0}, &(Metric){0}, &result, nullptr, &error);
    ASSERT_FAILS(value, error, "it printed no number");
    ASSERT_CONTAINS(error->message, "COUNT|4711|1|lps");
    ASSERT_CONTAINS(error->message, "\"stream\": \"stderr\", \"regex\"");
}
END_TEST

START_TEST(verify_detects_parameters_missing_from_cmdline)
{
    g_autoptr(json_t) state = json_pack("{s:s}", "cmdline", "built=in quiet a=\"b c\" -- d");
    g_autoptr(GError) error = nullptr;
    ASSERT_OK(guest_state_verify(state, "quiet  a=\"b c\" -- d", &error), error);
    ASSERT_FAILS(guest_state_verify(state, "quiet init_on_alloc=1", &error), error,
                 "lacks init_on_alloc=1");
}
END_TEST

static const struct {
    MetricSpec spec;
    const char *value;
} extraction_cases[] = {
    {{.regex = "^took (\\S+) s"}, "2.5"},
    {{.regex = "rate=(\\d+)", .stream = STREAM_STDERR}, "77"},
    {{.json = "jobs[1].read.iops"}, "9007199254740993"},
    {{.json = "$.jobs.0[\"99.9\"]"}, "0.25"},
    {{.duration = true}, "1234"},
    {{.regex = "rate=(\\d+)"}, nullptr},
    {{.json = "jobs.x"}, nullptr},
    {{.json = "jobs"}, nullptr},
};

START_TEST(metrics_are_extracted_from_output)
{
    CommandResult result = {
        .stdout_text = "[warning] slow\ntook 1 s\n{\"jobs\": [{\"99.9\": 0.25},\n"
                       "{\"read\": {\"iops\": 9007199254740993}}]}\ntook 2.5 s\n",
        .stderr_text = "rate=77\n",
        .duration_ns = 1234,
    };
    const MetricSpec *spec = &extraction_cases[_i].spec;
    Metric metric = {.kind = spec->duration ? METRIC_COST : METRIC_PRINTED, .spec = spec};
    g_autofree char *value = metric_extract_value(&(Job){0}, &metric, &result, nullptr, nullptr);
    ck_assert_pstr_eq(value, extraction_cases[_i].value);
    /* The plugin's count replaces the guest's clock. */
    result.region = &(Region){.events[CPU_EVENT_INSTRUCTIONS] = 99, .was_idle = true};
    result.operation_count = 1;
    g_autofree char *counted = metric_extract_value(&(Job){0}, &metric, &result, nullptr, nullptr);
    ck_assert_pstr_eq(counted, spec->duration ? "99" : value);
}
END_TEST

START_TEST(multiplexed_counter_is_scaled)
{
    ck_assert_double_eq(counter_scale_multiplexed(100, 1000, 250), 400);
    ck_assert_double_lt(counter_scale_multiplexed(0, 1000, 0), 0);
}
END_TEST

const TestEntry guest_tests[] = {
    TEST_EACH(metrics_are_extracted_from_output, extraction_cases),
    TEST(multiplexed_counter_is_scaled),
    TEST(deferred_time_excludes_ticks_and_host_preemption),
    TEST(emergency_mode_names_the_unmountable_fstab_entries),
    TEST_EACH(failed_run_error_includes_tail_of_both_streams, failed_results),
    TEST(number_on_stderr_is_reported_with_hint),
    TEST_EACH(parse_number_accepts_exactly_one_decimal_number, number_cases),
    TEST(truncated_message_yields_only_complete_fields),
    TEST(panic_diagnosis_omits_stack_trace),
    TEST(verify_detects_parameters_missing_from_cmdline),
    TEST_EACH(verify_detects_ineffective_lsm_and_pti_parameters, verification_cases),
    {0},
};
