/* Usage: model-loops poll|lseek COUNT, or model-loops frequency.
 * The first form repeats an operation from a published study. The second prints the CPU's clock
 * rate in GHz. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

/* As in LEBench's "big poll". */
enum { SOCKET_COUNT = 1000 };

static bool repeat_poll(long count)
{
    static struct pollfd fds[SOCKET_COUNT];
    for (int i = 0; i < SOCKET_COUNT; i++)
        fds[i] = (struct pollfd){socket(AF_INET, SOCK_STREAM, 0), POLLIN};
    bool ok = fds[SOCKET_COUNT - 1].fd >= 0;
    for (; ok && count > 0; count--)
        ok = poll(fds, SOCKET_COUNT, 0) >= 0;
    return ok;
}

static bool repeat_lseek(long count)
{
    int fd = open("file", O_CREAT | O_RDWR, 0600);
    bool ok = fd >= 0;
    for (; ok && count > 0; count--)
        ok = lseek(fd, 0, SEEK_SET) == 0;
    return ok;
}

/* Each multiplication depends on the previous one, and takes three cycles on current x86 CPUs. */
static double measure_frequency_ghz(void)
{
    const int STEP_COUNT = 20000000, ATTEMPT_COUNT = 20;
    double highest = 0;
    for (int attempt = 0; attempt < ATTEMPT_COUNT; attempt++) {
        struct timespec start, end;
        long value = 3;
        clock_gettime(CLOCK_MONOTONIC, &start);
        for (long i = 0; i < STEP_COUNT; i++)
            __asm__ volatile("imul %0, %0" : "+r"(value));
        clock_gettime(CLOCK_MONOTONIC, &end);
        double frequency =
            3.0 * STEP_COUNT /
            ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec));
        highest = frequency > highest ? frequency : highest;
    }
    return highest;
}

int main(int argc, char **argv)
{
    if (argc == 2)
        return printf("%.3f\n", measure_frequency_ghz()) < 0;
    return argc != 3 || !(strcmp(argv[1], "poll") == 0 ? repeat_poll : repeat_lseek)(
                            strtol(argv[2], nullptr, 10));
}
