#include "guest/console.h"

#include "agent/guest_abi.h"
#include "base/list.h"
#include "base/matches.h"
#include "base/text.h"

#include <stdio.h>

enum { TAIL_SIZE = 65536, MAX_SHOWN_LINES = 8, MAX_LINE_LENGTH = 240 };

/* Printed by systemd, which then starts no further service. */
#define EMERGENCY_MESSAGE "You are in emergency mode"

/* The first entry whose `signature` occurs in the log gives the cause. The stack trace after that
 * line is not shown. */
static const struct {
    const char *signature, *cause, *remedy;
} failure_signatures[] = {
    {GUEST_INIT_PREFIX "the SSH server ended", "the SSH channel was closed"},
    {GUEST_INIT_PREFIX, "the guest's init aborted the boot"},
    {"Unable to mount root fs", "the kernel panicked",
     "The kernel found no root file system: enable CONFIG_SCSI_VIRTIO and CONFIG_EXT4_FS (and "
     "CONFIG_BLK_DEV_INITRD for a partitioned image), or omit -i to use the built-in guest."},
    {"Initramfs unpacking failed", "the initramfs did not fit", "Raise --memory."},
    {"deadlocked on memory", "the kernel ran out of memory", "Raise --memory."},
    {"Oops: int3", "the kernel oopsed",
     "With --accel tcg, the cause may be the emulation of code that another vCPU patches: try "
     "--vcpus 1."},
    {"Oops: ", "the kernel oopsed"},
    {"Kernel panic - ", "the kernel panicked"},
    {"PANIC: early exception", "the kernel panicked"},
    {"Unable to boot - ", "the kernel does not support this CPU",
     "Choose another CPU model with --cpu-model."},
    {EMERGENCY_MESSAGE, "the image entered emergency mode",
     "Check the devices and file systems in its /etc/fstab, or ignore that file with --append "
     "fstab=no."},
    {"reboot: ", "the guest shut down or rebooted"},
};

char *console_read_tail(const char *path)
{
    FILE *file = fopen(path, "re");
    char *text = g_malloc0(TAIL_SIZE + 1);
    if (!file)
        return text;
    fseek(file, -TAIL_SIZE, SEEK_END); /* in a shorter file, fails and leaves the offset at 0 */
    for (size_t size = fread(text, 1, TAIL_SIZE, file); size > 0; size--)
        if (!text[size - 1])
            text[size - 1] = ' ';
    fclose(file);
    return text;
}

/* Formats the last MAX_SHOWN_LINES lines of `log` before `end`, without escape sequences. */
static char *format_last_lines(const char *log, const char *end)
{
    g_autofree char *prefix = g_strndup(log, (gsize)(end - log));
    /* Matches the CSI and OSC sequences that systemd prints. */
    g_autoptr(GRegex) escape_regex =
        g_regex_new("\\e\\[[ -?]*[@-~]|\\e\\][^\\a\\e\\n]*(\\a|\\e\\\\)", G_REGEX_RAW, 0, nullptr);
    g_autofree char *plain = g_regex_replace_literal(escape_regex, prefix, -1, 0, "", 0, nullptr);
    g_auto(GStrv) lines = text_split_words(plain, "\r\n");
    guint line_count = g_strv_length(lines);
    GString *text = g_string_new("");
    for (guint i = line_count - MIN(line_count, MAX_SHOWN_LINES); i < line_count; i++) {
        g_autofree char *line = text_make_excerpt(lines[i], MAX_LINE_LENGTH);
        g_string_append_printf(text, "%s| %s", text->len ? "\n  " : "", line);
    }
    return g_string_free(text, FALSE);
}

/* These halts occur before panic=-1 takes effect, or because the user has overridden it. */
bool console_shows_halt(const char *path)
{
    g_autofree char *log = console_read_tail(path);
    return strstr(log, "PANIC: early exception") || strstr(log, "Unable to boot - ") ||
           strstr(log, "end Kernel panic - ") || strstr(log, EMERGENCY_MESSAGE);
}

/* Returns the remedy for the fstab entries that init reported in `log`, or nullptr for none. */
static char *format_fstab_remedy(const char *log)
{
    g_autoptr(GPtrArray) mounts =
        matches_find_all(GUEST_FSTAB_PREFIX "([^\\r\\n]*)", G_REGEX_RAW, log);
    if (!mounts->len)
        return nullptr;
    g_ptr_array_set_size(mounts, (int)MIN(mounts->len, MAX_SHOWN_LINES));
    g_autofree char *joined = text_join(mounts, ", ");
    g_autofree char *list = text_make_excerpt(joined, MAX_SHOWN_LINES * MAX_LINE_LENGTH);
    return g_strdup_printf("The kernel cannot mount %s from the image's /etc/fstab: build that "
                           "file system into the kernel, or add nofail to the entry's options.",
                           list);
}

ConsoleDiagnosis console_diagnose(const char *log)
{
    FOR_EACH_ELEMENT (failure, failure_signatures) {
        const char *match = strstr(log, failure.signature);
        if (!match)
            continue;
        char *remedy =
            text_equals(failure.signature, EMERGENCY_MESSAGE) ? format_fstab_remedy(log) : nullptr;
        return (ConsoleDiagnosis){failure.cause, format_last_lines(log, strchrnul(match, '\n')),
                                  remedy ? remedy : g_strdup(failure.remedy)};
    }
    return (ConsoleDiagnosis){.lines = format_last_lines(log, strchr(log, '\0'))};
}

void console_diagnosis_clear(ConsoleDiagnosis *diagnosis)
{
    g_free(diagnosis->lines);
    g_free(diagnosis->remedy);
}
