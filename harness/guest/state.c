#include "guest/state.h"

#include "base/list.h"
#include "base/matches.h"
#include "base/text.h"

#define LSM_FILE "/sys/kernel/security/lsm"
#define IMA_FILE "/sys/kernel/security/ima/violations"
#define EVM_FILE "/sys/kernel/security/evm"
#define CLOCKSOURCE_FILE "/sys/devices/system/clocksource/clocksource0/current_clocksource"
#define TAINT_FILE "/proc/sys/kernel/tainted"
#define VULNERABILITIES "/sys/devices/system/cpu/vulnerabilities/"

enum { MAX_LOG_MATCHES = 20, MAX_VALUE_LENGTH = 4096 };

/* Returns `text` as a JSON string of one printable line, or JSON null for nullptr. */
static json_t *new_trimmed_string(const char *text)
{
    g_autofree char *line = text ? text_make_excerpt(text, MAX_VALUE_LENGTH) : nullptr;
    return json_new_text(line);
}

/* Returns an array of the kernel log's lines whose text starts with a match of `pattern`. */
static json_t *find_in_log(const char *log, const char *pattern)
{
    g_autofree char *line_pattern =
        g_strdup_printf("^<\\d+>(?:\\[[^]]*\\])* ?((?:%s).*)$", pattern);
    g_autoptr(GPtrArray) matches = matches_find_all(line_pattern, G_REGEX_RAW, log);
    json_t *lines = json_array();
    for (guint i = 0; i < MIN(matches->len, MAX_LOG_MATCHES); i++)
        json_array_append_new(lines, new_trimmed_string(matches->pdata[i]));
    return lines;
}

/* Before Linux 6.9, IMA and EVM run regardless of lsm= and are not listed; `file` exists if they
 * do. */
static const struct {
    const char *name, *file;
} unlisted_lsms[] = {{"ima", IMA_FILE}, {"evm", EVM_FILE}};

/* Returns the running LSMs as a comma-separated JSON string, or JSON null if they are unknown. */
static json_t *parse_running_lsms(const Message *inspection)
{
    g_autofree char *logged_lsms =
        text_match_group("LSM: initializing lsm=(\\S*)", message_get_string(inspection, "log"));
    const char *lsm_file = message_get_string(inspection, LSM_FILE);
    const char *listed_lsms = lsm_file ? lsm_file : logged_lsms;
    if (!listed_lsms)
        return json_null();
    g_autoptr(GString) list = g_string_new_len(listed_lsms, (gssize)strcspn(listed_lsms, "\n"));
    FOR_EACH_ELEMENT (lsm, unlisted_lsms)
        if (message_get_string(inspection, lsm.file) && !text_has_word(list->str, ",", lsm.name))
            g_string_append_printf(list, ",%s", lsm.name);
    return new_trimmed_string(list->str);
}

json_t *guest_state_parse(const Message *inspection)
{
    json_t *mitigations = json_object();
    FOR_EACH_MESSAGE_FIELD (field, inspection)
        if (g_str_has_prefix(field.key, VULNERABILITIES))
            json_object_set_new(mitigations, strrchr(field.key, '/') + 1,
                                new_trimmed_string(field.value));
    /* Read from cpuinfo, because sysfs reports "Not affected" for some CPUs even with PTI on. */
    g_autofree char *flags =
        text_get_field(message_get_string(inspection, "/proc/cpuinfo"), "flags");
    /* The TSC clock source is named "tsc-early" for about the first second. */
    const char *clocksource = message_get_string(inspection, CLOCKSOURCE_FILE);
    clocksource = clocksource && g_str_has_prefix(clocksource, "tsc") ? "tsc" : clocksource;

    const char *log = message_get_string(inspection, "log");
    json_t *warnings =
        find_in_log(log, "WARNING: (?:CPU|possible|suspicious|\\S+:\\d+)|BUG:|UBSAN:|INFO: "
                         "task|rcu: INFO:|watchdog: BUG|Out of memory");
    json_t *rejections =
        find_in_log(log, ".*(?:Malformed early option|(?:invalid|too large) for parameter|set "
                         "sysctl parameter|Unsupported mitigations|cannot parse, ignored|Preempt: "
                         "unsupported mode|[Uu]nknown .*option|Invalid option string)");
    // clang-format off
    return json_pack("{s:o, s:o, s:o, s:b, s:b, s:o, s:o, s:o, s:o, s:o}",
        "version", new_trimmed_string(message_get_string(inspection, "/proc/version")),
        "cmdline", new_trimmed_string(message_get_string(inspection, "/proc/cmdline")),
        "lsm", parse_running_lsms(inspection),
        "pti", text_has_word(flags, " ", "pti"),
        "pcid", text_has_word(flags, " ", "pcid"),
        "mitigations", mitigations,
        "clocksource", new_trimmed_string(clocksource),
        "tainted", new_trimmed_string(message_get_string(inspection, TAINT_FILE)),
        "warnings", warnings,
        "rejected_parameters", rejections);
    // clang-format on
}

json_t *guest_state_read(Guest *guest, GError **error)
{
    static const char *const globs[] = {
        "/proc/version",       "/proc/cmdline", "/proc/cpuinfo", LSM_FILE,
        CLOCKSOURCE_FILE,      TAINT_FILE,      IMA_FILE,        EVM_FILE,
        (VULNERABILITIES "*"), nullptr,
    };
    g_auto(Message) inspection = {};
    return guest_inspect(guest, globs, &inspection, error) ? guest_state_parse(&inspection)
                                                           : nullptr;
}
