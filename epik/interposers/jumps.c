/* A jump may leave hooked functions, an MPI call or, from a signal handler, the recorder itself. */
#undef _FORTIFY_SOURCE /* it would give all of these one name */
#include "epik/compiler/jump.h"
#include "epik/interposers/interposers.h"

/* Looked up by a constructor, because a signal handler may be the first to jump. */
#define INTERPOSE(name)                                             \
    EPK_EXPORT _Noreturn void name(jmp_buf target, int value);      \
    static void *_Atomic real_##name;                               \
    static void __attribute__((constructor(101))) find_##name(void) \
    {                                                               \
        (void)REAL(name);                                           \
    }                                                               \
    void name(jmp_buf target, int value)                            \
    {                                                               \
        announce_jump(target);                                      \
        REAL(name)(target, value);                                  \
        __builtin_unreachable();                                    \
    }

INTERPOSE(longjmp)
INTERPOSE(_longjmp)
INTERPOSE(siglongjmp)
INTERPOSE(__longjmp_chk)
