/* What differs between processors. Each has one header with the same contents. */
#pragma once

#if defined(__x86_64__) && defined(__linux__)
#include "core/host/arch_x86_64.h"
#else
#error "OffBLAS supports Linux on x86-64 only"
#endif
