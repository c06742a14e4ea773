/* interpose.h - for a wrapper that takes the place of a library's function by symbol interposition, as with
 * LD_PRELOAD: finds the function that the program would have reached without it. */
#ifndef EPIK_ADAPTER_INTERPOSE_H
#define EPIK_ADAPTER_INTERPOSE_H
#include "common/linkage.h"
#include "epik/adapter/adapter.h"

#include <dlfcn.h>

/* The next definition after the calling library's own, in its present version; or NULL. May call malloc. */
#define EPK_FIND_NEXT(text) linkage_present_version(dlsym(RTLD_NEXT, text), text)

/* The same with the type of `wrapper`, looked up at the first call, which may come before any constructor. */
#define EPK_NEXT(wrapper, text)                                              \
    ({                                                                       \
        static void *_Atomic cache;                                          \
        void *function = atomic_load_explicit(&cache, memory_order_relaxed); \
        if (EPK_UNLIKELY(!function))                                         \
            cache = function = EPK_FIND_NEXT(text);                          \
        (__typeof__(wrapper) *)function;                                     \
    })
#endif
