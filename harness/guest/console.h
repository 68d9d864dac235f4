/* Diagnoses a guest's failure from its console log. */
#pragma once

#include <glib.h>

typedef struct {
    const char *cause; /* such as "the kernel panicked"; nullptr if the log shows no known cause */
    char *lines;       /* the last lines up to the cause, each prefixed with "| "; may be empty */
    char *remedy;      /* may be nullptr */
} ConsoleDiagnosis;

/* Searches `log` for known failure messages. Release the result with console_diagnosis_clear(). */
ConsoleDiagnosis console_diagnose(const char *log);
void console_diagnosis_clear(ConsoleDiagnosis *diagnosis);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ConsoleDiagnosis, console_diagnosis_clear)
/* Returns the last 64 KiB of the file, with NUL bytes replaced by spaces; an empty string if it is
 * unreadable. */
char *console_read_tail(const char *path);
/* Returns whether the log at `path` shows that the kernel or the boot has halted permanently while
 * QEMU keeps running. */
bool console_shows_halt(const char *path);
