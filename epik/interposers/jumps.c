/* Wraps longjmp and its variants: a jump may leave hooked functions, an MPI call or, from a signal handler, the
 * recorder itself. */
#undef _FORTIFY_SOURCE /* it would give all of these one name */
#include "epik/compiler/jump.h"
#include "epik/interposers/interposers.h"
#include "epik/unwind/unwind.h"

typedef void jump_function(jmp_buf target, int value);

static EPK_THREAD_LOCAL struct {
    jump_function *real;
    struct __jmp_buf_tag *target;
    int value;
} postponed;

static _Noreturn void jump(jump_function *real, jmp_buf target, int value);

static void jump_now(void)
{
    jump(postponed.real, postponed.target, postponed.value);
}

static _Noreturn void jump(jump_function *real, jmp_buf target, int value)
{
    if (jump_leaves_guarded_section(arch_jump_stack_pointer(target))) {
        static EPK_THREAD_LOCAL jmp_buf copy; /* the handler's frames are about to go */
        postponed = (__typeof__(postponed)){real, memmove(copy, target, sizeof copy), value};
        jump_guard_defer(jump_now);
        process_stop(EINTR);
    }
    epk_stack_cut(arch_jump_stack_pointer(target));
    real(target, value);
    __builtin_unreachable();
}

#define INTERPOSE_JUMP(name)                                   \
    EPK_EXPORT _Noreturn void name(jmp_buf target, int value); \
    FIND_REAL_EARLY(name)                                      \
    void name(jmp_buf target, int value)                       \
    {                                                          \
        jump(REAL(name), target, value);                       \
    }

INTERPOSE_JUMP(longjmp)
INTERPOSE_JUMP(_longjmp)
INTERPOSE_JUMP(siglongjmp)

EPK_EXPORT _Noreturn void __longjmp_chk(jmp_buf target, int value);
FIND_REAL_EARLY(__longjmp_chk)

/* glibc's check allows a jump off a signal stack. But it asks the kernel, which knows only the sampler's and not the
 * program's. */
void __longjmp_chk(jmp_buf target, int value)
{
    bool is_unknown_stack = epk_self && epk_self->head.buffer &&
                            stack_holds(&private_part(epk_self)->program_signal_stack, arch_stack_pointer());
    jump(is_unknown_stack ? REAL(siglongjmp) : REAL(__longjmp_chk), target, value);
}
