#pragma once

// Each processor's header defines `page_bytes`, `all_addresses` and `bytes_between`.

#ifdef __x86_64__
#include "snapshot/arch/x86_64/memory.hpp"
#endif
