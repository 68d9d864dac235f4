#include "agent/orphans.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

/* Only this process reaps its children, so a child's PID cannot be reused before the kill(). */
void orphans_kill(void)
{
    for (DIR *processes; waitpid(-1, nullptr, WNOHANG) >= 0 && (processes = opendir("/proc"));) {
        for (const struct dirent *entry; (entry = readdir(processes));) {
            pid_t pid = (pid_t)strtol(entry->d_name, nullptr, 10);
            if (pid > 0 && waitpid(pid, nullptr, WNOHANG) == 0 && kill(pid, SIGKILL) == 0)
                waitpid(pid, nullptr, 0);
        }
        closedir(processes);
    }
}
