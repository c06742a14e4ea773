/* A library whose time lies in a static function, many calls below its interface. */
#include "burn.h"

static volatile int sink;

NOINLINE void innermost_kernel(void)
{
    BURN(1); /* kernel */
}

#define LAYER(name, next)                     \
    void name(void);                          \
    __attribute__((noinline)) void name(void) \
    {                                         \
        next();                               \
        sink++;                               \
    }
LAYER(apply_the_preconditioner_once, innermost_kernel)
LAYER(iterate_until_it_converges, apply_the_preconditioner_once)
LAYER(set_up_and_solve_the_system, iterate_until_it_converges)
LAYER(driver, set_up_and_solve_the_system)
