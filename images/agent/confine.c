#include "agent/confine.h"

#include "agent/guest_abi.h"
#include "agent/io.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <grp.h>
#include <limits.h>
#include <linux/bpf.h>
#include <linux/landlock.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define FILLER_DIRECTORY GUEST_HOME "/rules"
#define ATTRIBUTE_DIRECTORY "/proc/self/attr"

/* The number of file system access rights, one bit each, in each version of the Landlock ABI. */
static const int right_count_by_abi[] = {0, 13, 14, 15, 15, 16};
enum { FILE_RIGHTS = 0x7 | 0xc000 }; /* execute, write, read; truncate, ioctl */

/* Adds a Landlock rule that grants `rights` beneath `path`. */
static bool add_path_rule(int ruleset_fd, uint64_t rights, const char *path)
{
    int fd = open(path, O_PATH | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return false;
    struct landlock_path_beneath_attr rule = {
        S_ISDIR(status.st_mode) ? rights : rights & FILE_RIGHTS, fd};
    bool added =
        syscall(SYS_landlock_add_rule, ruleset_fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
    close(fd);
    return added;
}

/* Calls add_path_rule() for each match of `pattern`, except Landlock's forbidden directory. */
static bool add_glob_rules(int ruleset_fd, uint64_t rights, const char *pattern)
{
    glob_t matches;
    errno = ENOENT;
    if (glob(pattern, 0, nullptr, &matches) != 0)
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < matches.gl_pathc; i++)
        ok = strcmp(matches.gl_pathv[i], GUEST_FORBIDDEN "landlock") == 0 ||
             add_path_rule(ruleset_fd, rights, matches.gl_pathv[i]) ||
             errno == ENOENT; /* a dangling link */
    globfree(&matches);
    return ok;
}

/* Restricts the process to the "allow" globs of `request` and to `filler_rule_count` new
 * directories, which only enlarge the ruleset. */
static bool enforce_landlock(const Message *request, long filler_rule_count)
{
    long abi = syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (abi < 1)
        return false;
    long newest_abi = sizeof right_count_by_abi / sizeof *right_count_by_abi - 1;
    uint64_t rights = (1U << right_count_by_abi[abi < newest_abi ? abi : newest_abi]) - 1;
    int ruleset_fd = (int)syscall(SYS_landlock_create_ruleset, &rights, sizeof rights, 0);
    bool ok = ruleset_fd >= 0;
    FOR_EACH_MESSAGE_FIELD (field, request)
        if (ok && strcmp(field.key, "allow") == 0)
            ok = add_glob_rules(ruleset_fd, rights, field.value);
    mkdir(FILLER_DIRECTORY, 0755);
    for (long i = 0; ok && i < filler_rule_count; i++) {
        char path[64];
        snprintf(path, sizeof path, FILLER_DIRECTORY "/%ld", i);
        mkdir(path, 0755);
        ok = add_path_rule(ruleset_fd, rights, path);
    }
    /* Closed here, because the exec would otherwise free it within the program's measured
     * duration. */
    return ok && syscall(SYS_landlock_restrict_self, ruleset_fd, 0) == 0 && close(ruleset_fd) == 0;
}

/* Writes TEXT to PATH for an `assignment` of the form "PATH=TEXT". */
static bool write_label(const char *assignment)
{
    const char *equals = strchr(assignment, '=');
    char *path = strndup(assignment, (size_t)(equals - assignment));
    bool written = io_write_kernel_file(path, equals + 1);
    /* attr/smack/ exists since Linux 5.1 and attr/apparmor/ since 5.8. Older kernels have the same
     * files directly in attr/. */
    if (!written && errno == ENOENT && fnmatch(ATTRIBUTE_DIRECTORY "/*/*", path, 0) == 0) {
        const char *name = strrchr(path, '/');
        memmove(path + strlen(ATTRIBUTE_DIRECTORY), name, strlen(name) + 1);
        written = io_write_kernel_file(path, equals + 1);
    }
    free(path);
    return written;
}

static bool set_user_and_group(uid_t id)
{
    return setgroups(0, nullptr) == 0 && setgid(id) == 0 && setuid(id) == 0;
}

const char *confine_apply_restrictions(const Message *request)
{
    FOR_EACH_MESSAGE_FIELD (field, request) {
        long number = strtol(field.value, nullptr, 10);
        if (strcmp(field.key, "label") == 0 && !write_label(field.value))
            return field.value;
        if (strcmp(field.key, "landlock") == 0 && !enforce_landlock(request, number))
            return "the Landlock ruleset";
        if (strcmp(field.key, "user") == 0 && !set_user_and_group((uid_t)number))
            return "the user ID";
    }
    return nullptr;
}

/* Maps the result of an access attempt, and errno if it failed, to a probe's exit status. */
static int get_probe_exit_status(bool allowed)
{
    if (allowed)
        return EXIT_SUCCESS;
    if (errno == EACCES || errno == EPERM)
        return GUEST_EXIT_DENIED;
    perror("the probe failed");
    return EXIT_FAILURE;
}

int confine_probe_read(const char *path)
{
    return get_probe_exit_status(open(path, O_RDONLY | O_CLOEXEC) >= 0);
}

int confine_probe_trace(void)
{
    prctl(PR_SET_DUMPABLE, 1);
    pid_t parent = getpid();
    if (fork() == 0)
        _exit(get_probe_exit_status(ptrace(PTRACE_SEIZE, parent, 0, 0) == 0));
    int status;
    return wait(&status) > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
}

static int call_bpf(int command, union bpf_attr attributes)
{
    return (int)syscall(SYS_bpf, command, &attributes, sizeof attributes);
}

int confine_attach_bpf(const char *path)
{
    /* Static for zero-initialization: the kernel rejects a request with nonzero unused bytes. */
    static union bpf_attr get_request, attach_request, pin_request;
    static char link_path[PATH_MAX];
    snprintf(link_path, sizeof link_path, "%s_link", path);
    get_request.pathname = (uintptr_t)path;
    attach_request.raw_tracepoint.prog_fd = (uint32_t)call_bpf(BPF_OBJ_GET, get_request);
    int link_fd = call_bpf(BPF_RAW_TRACEPOINT_OPEN, attach_request);
    pin_request.bpf_fd = (uint32_t)link_fd;
    pin_request.pathname = (uintptr_t)link_path;
    if (link_fd >= 0 && call_bpf(BPF_OBJ_PIN, pin_request) == 0)
        return EXIT_SUCCESS;
    fprintf(stderr, "cannot attach %s: %m\n", path);
    return EXIT_FAILURE;
}
