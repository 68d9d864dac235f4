/* One static program is the guest's init, its agent and the LSM probes, which keeps the initramfs
 * small. */
#include "agent/confine.h"
#include "agent/init.h"
#include "agent/request_loop.h"

#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (getpid() == 1)
        init_run();
    if (argc == 3 && strcmp(argv[1], "read") == 0)
        return confine_probe_read(argv[2]);
    if (argc == 2 && strcmp(argv[1], "trace") == 0)
        return confine_probe_trace();
    if (argc == 3 && strcmp(argv[1], "attach") == 0)
        return confine_attach_bpf(argv[2]);
    return request_loop_run();
}
