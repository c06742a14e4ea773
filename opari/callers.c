#include "opari/callers.h"

#include "epik/adapter/adapter.h"
#include "opari/modules.h"

#include <errno.h>

enum { CACHE_BITS = 9, ANSWER_BITS = 2 };

static enum caller_kind classify(const void *address)
{
    static const char *const runtimes[] = {
        "libgomp",     "libomp",    "libiomp",     "libgfortran",       "libgcc_s",   "libc.so",  "libpthread",
        "libtarry",    "libmpi",    "libopen-",    "libmca_",           "mca_",       "libpmi",   "libevent",
        "libuc",       "libfabric", "libpsm",      "libibverbs",        "libhwloc",   "libpapi",  "libunwind",
        "libjemalloc", "libcuda",   "libopenblas", "libscipy_openblas", "libmkl",     "libtsan",  "libasan",
        "libOpenCL",   "libpocl",   "libLLVM",     "libclang-cpp",      "libnvidia-", "libcupti", "libnccl",
        "libamdocl",   "libhsa-",   "libigdrcl",   "libintelocl",       NULL};
    static const char *const pythons[] = {"libpython", "python", "_multiprocessing.", NULL};
    const char *path = epk_module_path(address);
    path = path && !*path ? program_invocation_short_name : path;
    return !path || is_named(path, runtimes) ? CALLER_IS_RUNTIME
           : is_named(path, pythons)         ? CALLER_IS_PYTHON
                                             : CALLER_IS_PROGRAM;
}

enum caller_kind caller_at(const void *address)
{
    static _Atomic uintptr_t cache[1 << CACHE_BITS]; /* the key, then the answer in the lowest bits */
    uintptr_t key =
        (uintptr_t)address + ((uintptr_t)(atomic_load_explicit(&epk_unloads, memory_order_relaxed) % 0x4000) << 48);
    _Atomic uintptr_t *known = &cache[hash_add(0, (uintptr_t)address) >> (64 - CACHE_BITS)];
    uintptr_t entry = atomic_load_explicit(known, memory_order_relaxed);
    if (EPK_UNLIKELY(entry >> ANSWER_BITS != key)) {
        entry = key << ANSWER_BITS | classify(address);
        atomic_store_explicit(known, entry, memory_order_relaxed);
    }
    return entry % (1 << ANSWER_BITS);
}
