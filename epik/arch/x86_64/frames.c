/* Stack frames on x86-64 Linux: those of a PLT, and the one that the kernel builds for a signal (rt_sigframe). That
 * starts with the handler's return address, which the context follows. */
#include "epik/arch/arch.h"

#include <dwarf.h>
#include <string.h>
#include <sys/syscall.h>

enum { HAS_RESTORER = 0x04000000 }; /* the kernel's SA_RESTORER */

/* signal_entry.S */
void signal_return(void);
_Noreturn void jump_to_handler(int signal, uintptr_t info, uintptr_t context, signal_handler *handler, uintptr_t frame);

struct arch_registers arch_registers_of(const ucontext_t *context)
{
    const greg_t *saved = context->uc_mcontext.gregs;
    return (struct arch_registers){saved[REG_RIP], saved[REG_RSP], saved[REG_RBP], 0};
}

/* An entry has 16 bytes, and pushes a word. The expression tells from which of its bytes on that has happened. */
bool arch_read_plt_expression(const unsigned char *rest, uint64_t length, uintptr_t address, int32_t *offset)
{
    if (*rest != DW_OP_breg0 + ARCH_DWARF_RETURN_ADDRESS || length != 11)
        return false;
    *offset += (int)(address & 15) >= rest[4] - DW_OP_lit0 ? 8 : 0;
    return true;
}

struct kernel_action arch_signal_action(signal_handler *handler, unsigned long flags, uint64_t mask)
{
    return (struct kernel_action){handler, flags | HAS_RESTORER, signal_return, mask};
}

bool arch_is_signal_return(uintptr_t return_address)
{
    static const unsigned char code[] = {0x48, 0xc7, 0xc0, 0x0f, 0x00, 0x00, 0x00, 0x0f, 0x05}; /* as signal_return */
    return !memcmp((const void *)return_address, code, sizeof code);
}

const ucontext_t *arch_signal_context(uintptr_t frame_address)
{
    return (const ucontext_t *)frame_address;
}

uintptr_t arch_signal_frame_start(const ucontext_t *context)
{
    return (uintptr_t)context - sizeof(void *);
}

void arch_move_signal_frame(int signal, siginfo_t *info, ucontext_t *context, signal_handler *handler, uintptr_t end,
                            uintptr_t shift)
{
    uintptr_t start = arch_signal_frame_start(context);
    context->uc_mcontext.fpregs = (void *)((uintptr_t)context->uc_mcontext.fpregs + shift);
    memcpy((void *)(start + shift), (const void *)start, end - start);
    jump_to_handler(signal, (uintptr_t)info + shift, (uintptr_t)context + shift, handler, start + shift);
}

bool arch_can_return_from_signal(void)
{
    uintptr_t shadow_stack = 0; /* without one, the instruction does nothing */
    __asm__ volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8 /* rdsspq %%rax */" : "+a"(shadow_stack));
    return !shadow_stack;
}

void arch_return_from_signal(const ucontext_t *context)
{
    __asm__ volatile("mov %0, %%rsp; syscall" : : "r"(context), "a"(SYS_rt_sigreturn) : "memory");
    __builtin_unreachable();
}
