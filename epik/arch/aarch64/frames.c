/* Stack frames on aarch64 Linux: those of a PLT, and the one that the kernel builds for a signal (rt_sigframe). That
 * holds the siginfo, the context with a list of records for further registers, and at its end a frame record. */
#include "epik/arch/arch.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

enum { LINK_REGISTER = 30, DWARF_VG = 46, FRAME_RECORD_SIZE = 16 };

/* signal_entry.S */
_Noreturn void jump_to_handler(int signal, uintptr_t info, uintptr_t context, signal_handler *handler, uintptr_t frame,
                               uintptr_t frame_record);

struct arch_registers arch_registers_of(const ucontext_t *context)
{
    const mcontext_t *saved = &context->uc_mcontext;
    return (struct arch_registers){saved->pc, saved->sp, saved->regs[ARCH_DWARF_FP], saved->regs[LINK_REGISTER]};
}

/* VG is the length of SVE's vectors in 64-bit words. */
uint64_t arch_constant_register(uint64_t number)
{
    if (number != DWARF_VG || !(getauxval(AT_HWCAP) & HWCAP_SVE))
        return 0;
    register uint64_t x0 __asm__("x0");
    __asm__ volatile(".inst 0x04e0e3e0" : "=r"(x0)); /* CNTD x0 */
    return x0;
}

bool arch_read_plt_expression(const unsigned char *rest, uint64_t length, uintptr_t address, int32_t *offset)
{
    (void)rest, (void)length, (void)address, (void)offset;
    return false;
}

/* An entry is ADRP x16, LDR x17, ADD x16, BR x17. Only an interrupted instruction has an aligned address here. */
bool arch_is_undescribed_plt(uintptr_t address)
{
    if (address % sizeof(uint32_t))
        return false;
    uint32_t instruction = *(const uint32_t *)address;
    return (instruction & 0x9f00001f) == 0x90000010 || (instruction & 0xffc003ff) == 0xf9400211 ||
           (instruction & 0xffc003ff) == 0x91000210 || instruction == 0xd61f0220;
}

/* The handler returns to the vDSO. */
struct kernel_action arch_signal_action(signal_handler *handler, unsigned long flags, uint64_t mask)
{
    return (struct kernel_action){handler, flags, NULL, mask};
}

bool arch_is_signal_return(uintptr_t return_address)
{
    const uint32_t *code = (const uint32_t *)return_address;
    return code[0] == 0xd2801168 && code[1] == 0xd4000001; /* as signal_return */
}

const ucontext_t *arch_signal_context(uintptr_t frame_address)
{
    return (const ucontext_t *)(frame_address + sizeof(siginfo_t));
}

uintptr_t arch_signal_frame_start(const ucontext_t *context)
{
    return (uintptr_t)context - sizeof(siginfo_t);
}

/* Wide SVE registers do not fit into the context. A record then points to them, and sigreturn checks that pointer. */
static void shift_extra_records(ucontext_t *context, uintptr_t shift)
{
    unsigned char *at = context->uc_mcontext.__reserved;
    for (struct extra_context record; memcpy(&record, at, sizeof record), record.head.magic; at += record.head.size) {
        if (record.head.magic == EXTRA_MAGIC) {
            record.datap += shift;
            memcpy(at, &record, sizeof record);
            return;
        }
    }
}

void arch_move_signal_frame(int signal, siginfo_t *info, ucontext_t *context, signal_handler *handler, uintptr_t end,
                            uintptr_t shift)
{
    uintptr_t start = arch_signal_frame_start(context);
    shift_extra_records(context, shift);
    memcpy((void *)(start + shift), (const void *)start, end - start);
    jump_to_handler(signal, (uintptr_t)info + shift, (uintptr_t)context + shift, handler, start + shift,
                    (end & -(uintptr_t)ARCH_SIGNAL_FRAME_ALIGNMENT) - FRAME_RECORD_SIZE + shift);
}

/* CHKFEAT clears the bit if there is a guarded control stack, and is a NOP on processors that know of none. */
bool arch_can_return_from_signal(void)
{
    register uint64_t x16 __asm__("x16") = 1;
    __asm__ volatile("hint 40" : "+r"(x16));
    return x16;
}

void arch_return_from_signal(const ucontext_t *context)
{
    uintptr_t frame = arch_signal_frame_start(context);
    register long x8 __asm__("x8") = SYS_rt_sigreturn;
    __asm__ volatile("mov sp, %0; svc 0" : : "r"(frame), "r"(x8) : "memory");
    __builtin_unreachable();
}
