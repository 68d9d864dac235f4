#include "agent/init.h"

#include "agent/guest_abi.h"
#include "agent/init_builtin.h"
#include "agent/init_common.h"
#include "agent/init_image.h"
#include "agent/io.h"

#include <fcntl.h>
#include <linux/random.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Credits GUEST_SEED to the entropy pool, so that the SSH server does not block in getrandom(). */
static void seed_entropy_pool(void)
{
    struct {
        int entropy_bits, size;
        char bytes[64];
    } seed = {.entropy_bits = 8 * sizeof seed.bytes, .size = sizeof seed.bytes};
    int seed_fd = open(GUEST_SEED, O_RDONLY | O_CLOEXEC);
    int pool_fd = open("/dev/urandom", O_WRONLY | O_CLOEXEC);
    if (!io_read_all(seed_fd, seed.bytes, sizeof seed.bytes) ||
        ioctl(pool_fd, RNDADDENTROPY, &seed))
        perror("cannot seed the entropy pool");
    close(seed_fd);
    close(pool_fd);
}

void init_run(void)
{
    init_mount_required("devtmpfs", "/dev", "CONFIG_DEVTMPFS");
    seed_entropy_pool();
    const char *port_glob = io_read_file(GUEST_PORT, nullptr);
    if (port_glob)
        init_run_builtin_guest(port_glob);
    init_boot_image();
}
