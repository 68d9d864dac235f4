/* A RunPlan is an ExperimentConfig resolved for this host: all that is needed for the first boot.
 * It is immutable, so the threads that run the boots share it. Creating it detects all bad input
 * that can be detected without a boot, and takes copies of the kernels and workloads. */
#pragma once

#include "run/concurrency.h"
#include "run/guest_set.h"

typedef struct {
    const ExperimentConfig *config; /* a copy of the requested one, with every default filled in */
    const MeasurementBackend *backend;
    char *fallback_reason;         /* why "auto" did not select KVM; otherwise nullptr */
    const CpuProfile *cpu_profile; /* nullptr unless the back end simulates a CPU */
    int plugin_api_version;        /* 0 unless the back end counts instructions */
    const KernelSet *kernels;
    const CpuPlacement *placement;
    const GuestSet *guests;
    Concurrency concurrency;
    const Hypervisor *hypervisor;
    json_t *inputs; /* the manifest's digests of all that goes into the guests */
} RunPlan;

/* Resolves `requested`, which it does not keep. If `expected_inputs`, the inputs of an earlier
 * plan, is not nullptr, it fails unless they are unchanged.
 *
 * The first call forks: it returns only in the child, while the parent becomes the supervisor that
 * removes leftover VMs. It may build kernels or an image, and wait for CPUs that other processes
 * have locked. Until run_plan_free(), this process holds those locks and stays off the workloads'
 * CPUs. Call it from the main thread: see supervisor_start(). */
[[nodiscard]] RunPlan *run_plan_new(const ExperimentConfig *requested,
                                    const json_t *expected_inputs,
                                    ProgressCallback *report_progress, GError **error);
void run_plan_free(RunPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunPlan, run_plan_free)
