/* The functions of arch.h for a processor without a port. Each refuses, or is never reached. */
#include "epik/arch/arch.h"

bool arch_patch_out_call(uintptr_t site)
{
    (void)site;
    return false;
}

bool arch_is_call_of(uintptr_t site, uintptr_t function)
{
    (void)site, (void)function;
    return false;
}

struct arch_registers arch_registers_of(const ucontext_t *context)
{
    (void)context;
    return (struct arch_registers){0};
}

bool arch_read_plt_expression(const unsigned char *rest, uint64_t length, uintptr_t address, int32_t *offset)
{
    (void)rest, (void)length, (void)address, (void)offset;
    return false;
}

struct kernel_action arch_signal_action(signal_handler *handler, unsigned long flags, uint64_t mask)
{
    return (struct kernel_action){handler, flags, NULL, mask};
}

bool arch_is_signal_return(uintptr_t return_address)
{
    (void)return_address;
    return false;
}

const ucontext_t *arch_signal_context(uintptr_t frame_address)
{
    (void)frame_address;
    return NULL;
}

uintptr_t arch_signal_frame_start(const ucontext_t *context)
{
    return (uintptr_t)context;
}

void arch_move_signal_frame(int signal, siginfo_t *info, ucontext_t *context, signal_handler *handler, uintptr_t end,
                            uintptr_t shift)
{
    (void)signal, (void)info, (void)context, (void)handler, (void)end, (void)shift;
    __builtin_trap();
}

bool arch_can_return_from_signal(void)
{
    return false;
}

void arch_return_from_signal(const ucontext_t *context)
{
    (void)context;
    __builtin_trap();
}
