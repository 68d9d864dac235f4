#include "run/backend_selection.h"

#include "base/error.h"
#include "host/kvm.h"

const MeasurementBackend *backend_select(const ExperimentConfig *config, char **fallback_reason,
                                         GError **error)
{
    const MeasurementBackend *requested = config_get_backend(config);
    if (requested && !requested->is_native)
        return requested;
    g_autoptr(GError) kvm_error = nullptr;
    if (kvm_check_usable(true, &kvm_error))
        return requested ? requested : backend_get_automatic(true);
    if (requested || config->host_cpus->len)
        return FAIL_NULL(error,
                         "KVM is not usable: %s\n  %sUse --accel sim to estimate cycles, --accel "
                         "count to count instructions, or --accel tcg for emulated time.",
                         kvm_error->message, requested ? "" : "-c requests a timed run. ");
    *fallback_reason = g_strconcat("KVM is not usable: ", kvm_error->message, nullptr);
    return backend_get_automatic(false);
}
