/* Checking whether KVM is usable for measurements. Opening /dev/kvm is not sufficient: some nested
 * hypervisors provide it, but emulate a guest's kernel-mode code one instruction at a time. */
#pragma once

#include <glib.h>

/* Fails unless KVM runs kernel-mode code at about native speed, which takes under a second to
 * measure. With use_cache, the measurement is reused until the host reboots. The error message is
 * phrased to follow "KVM is not usable: ". */
[[nodiscard]] bool kvm_check_usable(bool use_cache, GError **error);
