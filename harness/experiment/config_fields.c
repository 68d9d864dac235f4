/* The settings of an experiment, as JSON keys and command-line options. */
#include "experiment/cmdline.h"
#include "experiment/config.h"

const char *const order_names[] = {"interleaved", "sequential", "parallel", nullptr};
static const char *const host_pages_names[] = {"auto", "base", "huge", nullptr};

#define AT(member) offsetof(ExperimentConfig, member)

enum { YEAR_S = 365 * 86400 };

// clang-format off
const Field config_fields[] = {
    {"$schema", FIELD_TEXT, .offset = AT(schema)},
    {"description", FIELD_TEXT, .offset = AT(description)},
    {"kernels", FIELD_RECORDS, AT(kernels), "KERNEL...", .flags = "-k --kernels --kernel",
     .help = "a bzImage, a vmlinux, a build directory or a .deb", .record = &kernel_record},
    {"modules", FIELD_PATHS, AT(modules), "PATH...",
     .help = "each kernel's modules, in order: a directory or a .deb (default: search next to the "
             "kernel); /dev/null for none"},
    {"tree", FIELD_PATH, AT(source_options.tree), "PATH",
     .help = "build kernels from this source tree, which is not modified"},
    {"revs", FIELD_TEXTS, AT(source_options.revs), "REV...", .flags = "--rev --revs",
     .help = "build a kernel for each revision; main..topic is the branch's base and its tip, and . the "
             "working tree (default)"},
    {"patches", FIELD_PATHS, AT(source_options.patches), "FILE...", .flags = "--patch --patches",
     .help = "also build a kernel with these patches, applied in order"},
    {"toggle", FIELD_TEXT, AT(source_options.toggle), "OPTION",
     .help = "build one kernel with this CONFIG_ option off, and one with it on"},
    {"fragments", FIELD_RECORDS, AT(source_options.fragments), "CONFIG...", .flags = "--fragment --fragments",
     .help = "also build a kernel for each of these, on top of --config", .record = &config_record},
    {"config", FIELD_RECORDS, AT(source_options.config), "CONFIG...", .record = &config_record,
     .help = "the configuration of every build: a .config, fragments, shipped fragments' names, defconfig, or "
             "CONFIG_X=y (default: a small kernel without LSMs)"},
    {"layouts", FIELD_INTEGER, AT(layouts), "N", .min = 2, .max = MAX_LAYOUTS,
     .help = "build each kernel N times with different padding, and compare over builds"},
    {"variants", FIELD_RECORDS, AT(variant_specs), "NAME=CMDLINE", .flags = "--variant",
     .help = "boot each kernel with these parameters too; may be repeated",
     .record = &variant_spec_record},
    {"enforce", FIELD_TEXTS, AT(enforce), "LSM...",
     .help = "add a variant for each, enforcing kdelta's policy, and one without an LSM: landlock, "
             "apparmor, selinux, bpf, tomoyo, smack or yama"},
    {"append", FIELD_TEXT, AT(append), "CMDLINE", .merge = cmdline_merge,
     .help = "kernel parameters for every variant; may be repeated"},
    {"workloads", FIELD_RECORDS, AT(workloads), "WORKLOAD...", .flags = "-w --workload --workloads",
     .help = "a built-in name, a suite, or a program that prints one number (default: getppid "
             "eventfd open)",
     .record = &workload_record},
    {"counters", FIELD_BOOLEAN, AT(counters),
     .help = "also count cycles, instructions, TLB misses, page faults and context switches"},
    {"packages", FIELD_TEXTS, AT(packages), "PACKAGE...",
     .help = "boot a Debian image with these packages, built on first use"},
    {"image", FIELD_PATH, AT(image), "IMAGE", .flags = "-i --image",
     .help = "boot this raw or qcow2 disk, not the built-in guest"},
    {"key", FIELD_PATH, AT(ssh_key_path), "KEY", .flags = "--key -key",
     .help = "root's private SSH key for the image (default: IMAGE.key, ~/.ssh, ssh-agent)"},
    {"cpus", FIELD_TEXTS, AT(cpus), "QEMU KVM1 KVM2...", .flags = "-c --cpu --cpus",
     .help = "host CPUs for QEMU, for the workload's vCPU and for the other vCPU"},
    {"runs", FIELD_INTEGER, AT(runs), "N", .min = 1, .max = 1000000,
     .help = "measured runs per boot (default: 12; counting: 3, or up to 24 for a gate)"},
    {"rounds", FIELD_INTEGER, AT(rounds), "N", .min = 1, .max = 100000,
     .help = "boots per variant (default: 8; counting: 4)"},
    {"warmups", FIELD_INTEGER, AT(warmups), "N", .max = 1000000,
     .help = "unmeasured runs per boot (default: 2; counting: 0)"},
    {"batch", FIELD_INTEGER, AT(batch), "N", .min = 1, .max = G_MAXINT,
     .help = "operations per run of a built-in workload (default: calibrated on the first boot)"},
    {"precision", FIELD_PERCENT, AT(precision), "1%", .min = 1e-6, .max = 1,
     .help = "add rounds until every interval is within this distance of its estimate"},
    {"budget", FIELD_DURATION, AT(budget_s), "8h", .min = 1, .max = YEAR_S,
     .help = "start no round that would end later (default where rounds are added: 1h)"},
    COMPARISON_FIELDS(AT(comparison_options)),
    {"control", FIELD_BOOLEAN, AT(control),
     .help = "also compare the baseline with itself, to show the noise floor"},
    {"accel", FIELD_CHOICE, AT(accel), "CLOCK", .choices = backend_choices,
     .help = "auto (default), kvm, count or tcg"},
    {"order", FIELD_CHOICE, AT(order), "ORDER", .choices = order_names,
     .help = "interleaved (default), sequential, or parallel (default when counting)"},
    {"seed", FIELD_INTEGER, AT(seed), "N", .max = G_MAXINT,
     .help = "the seed for the interleaving order (default: random, and recorded)"},
    {"memory", FIELD_SIZE, AT(memory_mib), "SIZE", .min = 64, .max = 1 << 22,
     .help = "a guest's memory (default: 640M and room for its files; with -i: 4G)"},
    {"host-pages", FIELD_CHOICE, AT(host_pages), "SIZE", .choices = host_pages_names,
     .help = "the host pages that back a KVM guest: base, huge, or auto (default: huge if a "
             "workload or kernel parameter uses huge pages)"},
    {"vcpus", FIELD_INTEGER, AT(vcpus), "N", .min = 1, .max = 128,
     .help = "the number of a guest's CPUs (default: 2; counting, or on one host CPU: 1)"},
    {"cpu-model", FIELD_TEXT, AT(cpu_model), "MODEL",
     .help = "QEMU's CPU model, as in Haswell,-pcid (default: host; without KVM: qemu64)"},
    {"kaslr", FIELD_BOOLEAN, AT(kaslr), .help = "boot with KASLR, and build the default configuration with it"},
    {"timeout", FIELD_DURATION, AT(timeout_s), "SECONDS", .min = 0.1, .max = YEAR_S,
     .help = "timeout for one run (default: 600)"},
    {"boot-timeout", FIELD_DURATION, AT(boot_timeout_s), "SECONDS", .min = 1, .max = YEAR_S,
     .help = "timeout for one boot (default: 300)"},
    {"together", FIELD_INTEGER, AT(max_resident_guests), "N", .min = 2, .max = 1000,
     .help = "interleave at most N guests at once (default: as many as fit in memory)"},
    {"min-gate-runs", FIELD_INTEGER, .offset = AT(min_gate_runs), .max = G_MAXINT},
    {"unpinned", FIELD_BOOLEAN, .offset = AT(unpinned)},
    {"connect", FIELD_TEXT, AT(connect), "URI",
     .help = "start VMs through this host's libvirt daemon, as in qemu:///system"},
    {"shard", FIELD_TEXT, AT(shard_text), "I/N",
     .help = "run only every Nth round, from the Ith; `kdelta report` merges the shards"},
    {"out", FIELD_PATH, AT(csv_path), "FILE.csv", .flags = "-o --out",
     .help = "also write the matrix to this file, if there is only one"},
    {"results", FIELD_PATH, AT(results_directory), "DIR",
     .help = "a new or empty directory for the results (default: a new one under kdelta-results/)"},
    {0},
};
// clang-format on
