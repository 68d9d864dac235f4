/* Calls getppid() for 10 ms, and prints the number of calls. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static long get_monotonic_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int main(void)
{
    long call_count = 0;
    for (long deadline_us = get_monotonic_us() + 10000; get_monotonic_us() < deadline_us;
         call_count++)
        getppid();
    return printf("%ld\n", call_count) < 0;
}
