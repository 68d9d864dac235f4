/* An init program that reboots immediately, so that QEMU exits under -no-reboot. */
#include <sys/reboot.h>

int main(void)
{
    return reboot(RB_AUTOBOOT);
}
