/* A minimal workload: it only prints a result. */
#include <stdio.h>

int main(void)
{
    return puts("1") < 0;
}
