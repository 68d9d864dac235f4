#include "arch/architecture.h"

#include "arch/x86_64.h"

const Architecture *const native_architecture = &x86_64_architecture;
