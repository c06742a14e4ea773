/* Reached through the linker's --wrap in a static program: tells when the frames that a longjmp skips have ended. */
#include "epik/compiler/jump.h"

#define WRAP(name)                                           \
    _Noreturn void __real_##name(jmp_buf target, int value); \
    _Noreturn void __wrap_##name(jmp_buf target, int value); \
    void __wrap_##name(jmp_buf target, int value)            \
    {                                                        \
        epk_stack_cut(arch_jump_stack_pointer(target));      \
        __real_##name(target, value);                        \
    }

WRAP(longjmp)
WRAP(_longjmp)
WRAP(siglongjmp)
WRAP(__longjmp_chk)
