#include "targets.h"

#include "base/file.h"
#include "guest/console.h"
#include "guest/state.h"
#include "guest/state_verify.h"
#include "kernel/image.h"
#include "minimal_kernel.h"
#include "report/report.h"
#include "run/metric_parser.h"
#include "store/matrix_import.h"
#include "store/profile.h"
#include "store/results_reader.h"

#include <libxml/parser.h>
#include <sys/mman.h>
#include <unistd.h>

static GBytes *create_kernel_seed(void)
{
    MinimalVmlinux vmlinux = minimal_kernel_create_vmlinux();
    return g_byte_array_free_to_bytes(
        minimal_kernel_create_bzimage((guint8 *)&vmlinux, sizeof vmlinux));
}

static bool parse_kernel_image(GBytes *input)
{
    g_autofree char *parameter_index = nullptr;
    g_autoptr(GBytes) vmlinux =
        image_validate(input, nullptr) ? image_unpack(input, &parameter_index, nullptr) : nullptr;
    if (!vmlinux)
        return false;
    g_autoptr(json_t) facts = image_describe(vmlinux);
    g_bytes_unref(image_extract_config(vmlinux));
    return json_get_text(facts, "release");
}

/* Asserts that `text` is valid UTF-8 and has no control character other than newline. */
static void assert_printable(const char *text)
{
    g_assert_true(g_utf8_validate(text, -1, nullptr));
    for (const char *cursor = text; *cursor; cursor = g_utf8_next_char(cursor))
        g_assert_true(*cursor == '\n' || !g_unichar_iscntrl(g_utf8_get_char(cursor)));
}

static GBytes *create_agent_reply_seed(void)
{
    Message reply = {0};
    message_add_string(&reply, "stdout", "12.5\n");
    message_add_string(&reply, "stderr", "Kernel panic - not syncing\r\n");
    message_add_number(&reply, "status", 0);
    message_add_string(&reply, "stacks", "outer;inner 3\n[user code] 1\n");
    message_add_string(&reply, "log", "<4>[ 0.2] WARNING: CPU: 0\n");
    message_add_string(&reply, "/proc/cpuinfo", "flags\t: pti\n");
    message_add_string(&reply, "/sys/kernel/security/lsm", "capability,yama");
    return g_bytes_new_take(reply.data, reply.size);
}

static bool read_from_stream(void *file, void *buffer, size_t size)
{
    return fread(buffer, 1, size, file) == size;
}

static bool parse_agent_reply(GBytes *input)
{
    g_autoptr(FILE) file =
        fmemopen((void *)g_bytes_get_data(input, nullptr), g_bytes_get_size(input), "r");
    g_auto(Message) reply = {0};
    g_auto(CommandResult) command_result = {0};
    if (!message_receive(&reply, read_from_stream, file) ||
        !command_result_parse(&reply, &command_result))
        return false;
    g_autoptr(json_t) state = guest_state_parse(&reply);
    guest_state_verify(state, "lsm=yama pti=on", nullptr);
    g_autoptr(ProfilePass) pass = profile_pass_new(1);
    profile_pass_add_samples(pass, command_result.stacks);
    g_auto(ConsoleDiagnosis) diagnosis = console_diagnose(command_result.stderr_text);
    assert_printable(diagnosis.lines);
    g_autoptr(GError) error = nullptr;
    g_autofree char *number = command_result_check(&command_result, &error)
                                  ? metric_parse_number(command_result.stdout_text, &error)
                                  : nullptr;
    assert_printable(number ? number : error->message);
    g_autoptr(json_t) stored =
        number ? json_loads(number, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, nullptr) : nullptr;
    g_assert_true(!number || json_is_number(stored));
    return number;
}

/* Asserts that the reports on `dataset` are well-formed. Returns false if the analysis fails. */
static bool check_report_formats(Dataset *dataset)
{
    g_autoptr(GPtrArray) datasets = g_ptr_array_new();
    g_ptr_array_add(datasets, dataset);
    g_autoptr(GPtrArray) no_pairs = g_ptr_array_new();
    g_autoptr(Analysis) analysis = analysis_new(
        datasets, &(ComparisonOptions){nullptr, no_pairs, FIELD_UNSET, FIELD_UNSET}, nullptr);
    for (Format format = 0; analysis && format_names[format]; format++) {
        g_autofree char *text = report_render(analysis, format, 80);
        if (format == FORMAT_TEXT)
            assert_printable(text);
        g_autoptr(json_t) json = format == FORMAT_JSON ? json_loads(text, 0, nullptr) : json_null();
        g_assert_nonnull(json);
        xmlDoc *xml = format == FORMAT_JUNIT ? xmlParseDoc(BAD_CAST text) : xmlNewDoc(nullptr);
        g_assert_nonnull(xml);
        xmlFreeDoc(xml);
    }
    return analysis;
}

static GBytes *create_samples_seed(void)
{
    GString *lines =
        g_string_new("{\"variant\":\"b\",\"round\":2,\"error\":\"it \\\"broke\\\"\"}\n");
    for (int i = 0; i < 4; i++)
        g_string_append_printf(lines,
                               "{\"variant\":\"%c\",\"workload\":\"w\",\"metric\":\"m\",\"round\":%"
                               "d,\"run\":0,\"value\":1%d.5}\n",
                               'a' + i % 2, i / 2, i);
    return g_string_free_to_bytes(lines);
}

static void assert_sample_round_trips(const Sample *sample)
{
    g_autoptr(GString) line = g_string_new("");
    sample_format(sample, line);
    Sample reparsed;
    g_assert_true(sample_parse(line->str, &reparsed, nullptr));
    g_assert_cmpstr(reparsed.variant, ==, sample->variant);
    g_assert_cmpint(reparsed.round, ==, sample->round);
    g_assert_cmpstr(reparsed.value, ==, sample->value);
}

static bool parse_samples(GBytes *input)
{
    g_autoptr(json_t) json = json_pack("{s:i, s:[{s:s}, {s:s}], s:[{s:s, s:s, s:s, s:b}]}",
                                       "format", 1, "variants", "name", "a", "name", "b", "series",
                                       "workload", "w", "metric", "m", "unit", "", "primary", true);
    g_autoptr(Manifest) manifest = manifest_parse(json, ".", nullptr);
    g_autoptr(Dataset) dataset = results_new_dataset(".", manifest);
    g_autofree char *text = g_strndup(g_bytes_get_data(input, nullptr), g_bytes_get_size(input));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line && line[1]; line++) {
        Sample sample;
        if (!sample_parse(*line, &sample, nullptr) ||
            !dataset_add_sample(dataset, &sample, nullptr))
            return false;
        if (sample.error || (sample.workload && g_str_is_ascii(sample.workload) &&
                             !sample.invalidation_reason && !sample.skipped))
            assert_sample_round_trips(&sample);
    }
    return check_report_formats(dataset);
}

static GBytes *create_csv_seed(void)
{
    static const char text[] =
        "kernel path,round,run 0,run 1,boot group,note\r\na,0,\"1,000\",1010,0,x\r\nb,0,1100,,0\r\n"
        "a,1,1.02E+03,1030,0\r\nb,1,1150,1160,0\r\n";
    return g_bytes_new_static(text, sizeof text - 1);
}

static bool parse_csv(GBytes *input)
{
    g_auto(Fd) fd = memfd_create("csv", MFD_CLOEXEC);
    g_assert_cmpint(write(fd, g_bytes_get_data(input, nullptr), g_bytes_get_size(input)), >=, 0);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autoptr(Dataset) dataset = dataset_new(path);
    return matrix_import_file(dataset, dataset_add_series(dataset, "w", "value", ""), path,
                              nullptr) &&
           check_report_formats(dataset);
}

const FuzzTarget fuzz_targets[] = {
    {"kernel", create_kernel_seed, parse_kernel_image},
    {"agent", create_agent_reply_seed, parse_agent_reply},
    {"samples", create_samples_seed, parse_samples},
    {"csv", create_csv_seed, parse_csv},
};
