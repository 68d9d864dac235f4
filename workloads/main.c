/* Runs one built-in workload and prints its cost per operation. */
#include "arch.h"
#include "clock.h"
#include "deferred.h"
#include "measure.h"
#include "process_workloads.h"
#include "region.h"
#include "workload.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_USAGE = 2, DEFAULT_TARGET_NS = 100000000 };

typedef struct {
    MeasureOptions options;
    long parameters[WORKLOAD_MAX_PARAMETERS];
    long batch_size;       /* -b */
    long calibration_span; /* -t */
    long profile_count;    /* -r */
    bool counters;         /* -p */
    bool detect_deferred;  /* -D */
} Arguments;

static int print_usage(void)
{
    fputs("Usage: kdelta-workload [-b BATCH | -t SPAN | -r COUNT] [-c | -d | -D] [-p] NAME "
          "[PARAMETER=VALUE]...\n"
          "Prints the nanoseconds per operation. `kdelta workloads` lists the names.\n"
          "  -b BATCH  operations to time (default: enough for 0.1 s)\n"
          "  -t SPAN   only print a batch size that lasts SPAN nanoseconds\n"
          "  -r COUNT  only repeat the operation, for a profiler\n"
          "  -c        let kdelta's QEMU plugin count, and print the number of operations\n"
          "  -d        include deferred RCU callbacks in the time\n"
          "  -D        like -d if a probe finds such callbacks; then also print \"defers\"\n"
          "  -p        also print perf counters per operation, one per line\n",
          stderr);
    return EXIT_USAGE;
}

static bool parse_arguments(int argc, char **argv, Arguments *arguments)
{
    for (int option; (option = getopt(argc, argv, "b:t:r:cdDp")) != -1;) {
        if (option == 'b')
            arguments->batch_size = strtol(optarg, nullptr, 10);
        else if (option == 't')
            arguments->calibration_span = strtol(optarg, nullptr, 10);
        else if (option == 'r')
            arguments->profile_count = strtol(optarg, nullptr, 10);
        else if (option == 'c')
            arguments->options.counting = true;
        else if (option == 'd')
            arguments->options.include_deferred = true;
        else if (option == 'D')
            arguments->detect_deferred = true;
        else if (option == 'p')
            arguments->counters = true;
        else
            return false;
    }
    const Workload *workload = optind < argc ? workload_find(argv[optind]) : nullptr;
    if (!workload || arguments->batch_size < 0 || arguments->calibration_span < 0)
        return false;
    arguments->options.workload = workload;
    for (size_t i = 0; i < WORKLOAD_MAX_PARAMETERS; i++)
        arguments->parameters[i] = workload->parameters[i].default_value;
    for (int i = optind + 1; i < argc; i++)
        if (!workload_set_parameter(workload, argv[i], arguments->parameters))
            return false;
    return true;
}

/* Prints the errno with which `step` failed, and returns the exit status. */
static int report_failure(const Workload *workload, const char *step)
{
    if (workload->required_config && (errno == ENOSYS || errno == EAFNOSUPPORT)) {
        fprintf(stderr, "the kernel lacks %s\n", workload->required_config);
        return WORKLOAD_EXIT_UNSUPPORTED;
    }
    fprintf(stderr, "%s failed: %s\n", step, errno ? strerror(errno) : "unexpected result");
    return EXIT_FAILURE;
}

/* Runs `count` operations, and prints the start and end time of the interval that contains only
 * those. Returns the exit status. */
static int repeat_for_profiler(const Workload *workload, long count)
{
    bool ok = measure_repeat_operation(workload->operation, count / 16 + 1);
    long start_ns = clock_read_monotonic_ns();
    if (!ok || !measure_repeat_operation(workload->operation, count))
        return report_failure(workload, "an operation");
    printf("kdelta-span %ld %ld\n", start_ns, clock_read_monotonic_ns());
    return EXIT_SUCCESS;
}

/* Prints the time per operation or the number of counted operations, and any counters. */
static void print_measurement(const MeasureOptions *options, const Measurement *measurement)
{
    char counter_text[COUNTERS_TEXT_SIZE] = "";
    if (options->counters)
        counters_finish(options->counters, measurement->operation_count, counter_text);
    if (options->counting)
        printf("%ld\n%s", measurement->operation_count, counter_text);
    else
        printf("%.4f\n%s", measurement->ns_per_operation, counter_text);
}

/* Sets up the workload and runs it in the mode that `arguments` selects. Returns the exit
 * status. */
static int run_workload(const Arguments *arguments)
{
    /* Opened before the setup, so that a peer process inherits the counters. */
    Counters counters = arguments->counters ? counters_open(false) : (Counters){0};
    MeasureOptions *options = &(MeasureOptions){
        arguments->options.workload, arguments->options.counting,
        arguments->options.include_deferred, arguments->counters ? &counters : nullptr};
    const Workload *workload = options->workload;
    /* The setup determines what the simulated caches hold. */
    if (options->counting && !arguments->calibration_span)
        region_start_run();
    if (workload->setup && !workload->setup(arguments->parameters))
        return report_failure(workload, "the workload's setup");

    errno = 0;
    if (arguments->profile_count > 0)
        return repeat_for_profiler(workload, arguments->profile_count);
    long batch_size = arguments->batch_size;
    long target_span =
        arguments->calibration_span ? arguments->calibration_span : DEFAULT_TARGET_NS;
    if (!batch_size && !measure_calibrate_batch(options, target_span, &batch_size))
        return report_failure(workload, "an operation");
    if (arguments->calibration_span) {
        printf("%ld\n", batch_size);
        return EXIT_SUCCESS;
    }

    if (arguments->detect_deferred &&
        !deferred_detect_callbacks(workload->operation, &options->include_deferred))
        return report_failure(workload, "an operation");

    Measurement measurement;
    if (!measure_batch(options, batch_size, &measurement))
        return report_failure(workload, "an operation");
    print_measurement(options, &measurement);
    if (arguments->detect_deferred && options->include_deferred)
        fputs(WORKLOAD_DEFERS_LINE, stdout);
    return EXIT_SUCCESS;
}

/* An nftw() callback that removes `path`. */
static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

/* The exec workload's child exits before libc's start-up code, whose CPU feature detection causes
 * VM exits. */
ARCH_DEFINE_ENTRY_POINT(PROCESS_EXIT_ARGUMENT);

int main(int argc, char **argv)
{
    Arguments arguments = {0};
    if (!parse_arguments(argc, argv, &arguments))
        return print_usage();

    char directory[] = "kdelta-XXXXXX";
    if (!mkdtemp(directory) || chdir(directory) != 0) {
        perror("cannot create a temporary working directory");
        return EXIT_FAILURE;
    }
    int status = run_workload(&arguments);
    if (chdir("..") == 0)
        nftw(directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return status;
}
