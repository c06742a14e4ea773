/* Tells a device's libraries from the program by what they define, since layers and drivers may have any name. */
#include "common/linkage.h"
#include "epik/devices/devices.h"

#include <string.h>

enum { CACHE_BITS = 10 };

static bool classify(const void *address, const char *const *symbols)
{
    struct linkage module;
    if (!linkage_at(address, &module) || !*module.path)
        return false;
    while (*symbols && !linkage_symbol(&module, *symbols))
        symbols++;
    return *symbols || !strncmp(module.soname, "libtarry", strlen("libtarry"));
}

bool epk_device_is_library(const void *address, const char *const *symbols)
{
    static _Atomic uint64_t cache[1 << CACHE_BITS]; /* a hash of the question, with the answer in its lowest bit */
    uint64_t key = hash_add(hash_add(hash_add(0, (uintptr_t)address), (uintptr_t)symbols), epk_unloads) | 1;
    _Atomic uint64_t *known = &cache[key >> (64 - CACHE_BITS)];
    uint64_t entry = atomic_load_explicit(known, memory_order_relaxed);
    if (EPK_UNLIKELY((entry | 1) != key)) {
        entry = key - 1 + classify(address, symbols);
        atomic_store_explicit(known, entry, memory_order_relaxed);
    }
    return entry & 1;
}
