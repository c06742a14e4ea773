/* interposers.h - wrappers, by symbol interposition, of the functions of the C library that the core must know of.
 * Only the shared library has them. */
#ifndef EPIK_INTERPOSERS_H
#define EPIK_INTERPOSERS_H
#include "common/linkage.h"
#include "epik/core/core.h"

#include <dlfcn.h>

/* If only a library and not the program links libtarry.so, the C library comes before it in the search order. */
static inline void *real_function(void *_Atomic *cache, const char *name)
{
    if (!*cache) {
        void *next = dlsym(RTLD_NEXT, name);
        *cache = linkage_present_version(next ? next : dlsym(RTLD_DEFAULT, name), name);
    }
    return *cache;
}

#define REAL(name) ((__typeof__(name) *)real_function(&real_##name, #name))

/* Defines the cache for REAL(name) and fills it in a constructor, because a signal handler may make the first call. */
#define FIND_REAL_EARLY(name)                                                           \
    static void *_Atomic real_##name;                                                   \
    static void __attribute__((constructor(101))) find_##name(void)                     \
    {                                                                                   \
        if (!real_function(&real_##name, #name))                                        \
            dlerror(); /* a newer C library's; the program must not find our failure */ \
    }

/* Begins a wrapper that the build exports under the C library's own symbol versions, and under no default one. Only a
 * call that was linked against the C library reaches it: a user's library may have a `send` or a `wait` of its own. */
#define OWN(result, name, parameters)        \
    EPK_EXPORT result own_##name parameters; \
    result own_##name parameters
#endif
