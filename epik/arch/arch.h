/* arch.h - all that the recorder needs to know of the processor and its ABI.
 *
 * A port is a folder here, with a line in the #if below; the build takes the folder from that line. It holds:
 *   inline.h             the constants, and the functions that are declared static here
 *   *.c, *.S             the other functions, and any function hooks in assembler (see epik/compiler/hooks.h)
 *   stubs/               optional: what libtarry-hooks.a needs to reach those hooks
 *   glibc_versions.map   optional: the symbol versions of glibc that opari/ must name
 * portable/ serves every other processor, and any if ARCH_PORTABLE is defined. It has neither a cycle counter nor
 * patching nor unwinding. Everything here may run in a signal handler. */
#ifndef EPIK_ARCH_ARCH_H
#define EPIK_ARCH_ARCH_H
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARCH_INLINE static inline __attribute__((always_inline))

/* The cycle counter. It is read only if ARCH_HAS_CYCLE_COUNTER. ARCH_CLOCKSOURCE is the kernel's name for it. */

ARCH_INLINE uint64_t arch_cycles(void);
ARCH_INLINE uint64_t arch_cycles_in(uint64_t ns); /* near enough for thresholds; times use the measured rate */

/* Stack pointers */

ARCH_INLINE uintptr_t arch_stack_pointer(void);
/* The one with which a longjmp goes on. 0 if it is not known: the next hook then finds the dead frames. */
ARCH_INLINE uintptr_t arch_jump_stack_pointer(const jmp_buf target);

/* A port that defines ARCH_HAS_SYSTEM_CALL has arch_system_call(number, and six arguments), which gives the kernel's
 * own result. */

/* Patching */

/* Disables the call of a hook that returns to `site`, while other threads may run it. True if it is disabled now.
 * Not for two threads at once. Leaves errno alone. */
bool arch_patch_out_call(uintptr_t site);

/* A port sets ARCH_PATCHES_PLAIN_HOOKS to have those of -finstrument-functions patched out. It then tells whether
 * `site` follows a direct call of `function`, or a call that has been disabled. */
bool arch_is_call_of(uintptr_t site, uintptr_t function);

/* Unwinding and sampling. Nothing below has any effect unless ARCH_CAN_UNWIND. The constants are:
 *   ARCH_DWARF_SP, ARCH_DWARF_FP, ARCH_DWARF_RETURN_ADDRESS   DWARF's register numbers
 *   ARCH_RETURN_ADDRESS_DEPTH     how far below the caller's stack pointer a return address lies; 0 if a call
 *                                 leaves it in a link register
 *   ARCH_SAVED_OFFSET             a type for the distance of a saved register from the caller's stack pointer
 *   ARCH_RED_ZONE                 how far below its stack pointer a function may keep data
 *   ARCH_SIGNAL_FRAME_ALIGNMENT   a signal's frame may be moved by multiples of this */

struct arch_registers {
    uintptr_t pc, sp, fp; /* program counter, stack pointer, frame pointer */
    uintptr_t link;       /* the link register, or 0 if it is not known */
};

ARCH_INLINE struct arch_registers arch_registers_here(void);
struct arch_registers arch_registers_of(const ucontext_t *context);
ARCH_INLINE uintptr_t arch_unsigned_address(uintptr_t return_address); /* without the signature that it may have */

/* Whether a DWARF expression for the frame's base is the one that linkers write for a PLT. `rest` follows its first
 * operation, which adds `*offset` to the stack pointer; `length` is that of the whole. If so, corrects `*offset` for
 * the instruction at `address`. */
bool arch_read_plt_expression(const unsigned char *rest, uint64_t length, uintptr_t address, int32_t *offset);

typedef void signal_handler(int signal, siginfo_t *info, void *context);

/* The argument of the system call rt_sigaction. */
struct kernel_action {
    signal_handler *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

/* Adds what the C library's sigaction would: the code to which the handler returns. */
struct kernel_action arch_signal_action(signal_handler *handler, unsigned long flags, uint64_t mask);
bool arch_is_signal_return(uintptr_t return_address); /* whether it leads to such code */

/* The kernel's frame for a signal: its context, given the handler's canonical frame address; and its lowest byte. */
const ucontext_t *arch_signal_context(uintptr_t frame_address);
uintptr_t arch_signal_frame_start(const ucontext_t *context);
/* Sets a handler's last two arguments if the kernel has entered it without them. */
ARCH_INLINE void arch_complete_handler_arguments(uintptr_t frame_address, uintptr_t return_address, siginfo_t **info,
                                                 void **context);
/* Copies the frame, up to `end`, by `shift` bytes, and enters the handler on the copy as the kernel would. */
_Noreturn void arch_move_signal_frame(int signal, siginfo_t *info, ucontext_t *context, signal_handler *handler,
                                      uintptr_t end, uintptr_t shift);

/* Goes back to the code that a signal interrupted, from any depth inside its handler. A shadow stack forbids that. */
bool arch_can_return_from_signal(void);
_Noreturn void arch_return_from_signal(const ucontext_t *context);

#if defined(__x86_64__) && !defined(ARCH_PORTABLE)
#include "epik/arch/x86_64/inline.h"
#elif defined(__aarch64__) && defined(__AARCH64EL__) && defined(__LP64__) && !defined(ARCH_PORTABLE)
#include "epik/arch/aarch64/inline.h"
#else
#include "epik/arch/portable/inline.h"
#endif

/* Only for a port that defines ARCH_HAS_OWN_HOOKS: hooks in assembler, which name a function by their call in it. */

struct arch_sled; /* an entry of a module's table of the gaps that Clang's XRay leaves at entries and returns */

#ifdef ARCH_HAS_OWN_HOOKS
/* Writes calls of the module's two stubs into its sleds, while other threads may run them. False if the system does not
 * allow that. Leaves errno alone. */
bool arch_fill_sleds(const struct arch_sled *first, const struct arch_sled *end, uintptr_t enter, uintptr_t leave);
/* As arch_patch_out_call, for all tail calls of `hook` from `start` to `end`. */
void arch_patch_out_jumps(uintptr_t start, uintptr_t end, uintptr_t hook);
#else
ARCH_INLINE bool arch_fill_sleds(const struct arch_sled *first, const struct arch_sled *end, uintptr_t enter,
                                 uintptr_t leave)
{
    (void)first, (void)end, (void)enter, (void)leave;
    return false;
}

ARCH_INLINE void arch_patch_out_jumps(uintptr_t start, uintptr_t end, uintptr_t hook)
{
    (void)start, (void)end, (void)hook;
}
#endif

/* Only for a port that defines ARCH_COMPLETES_FRAME_RULES, as its unwinding rules do not tell all. */

struct arch_frame {
    int32_t size;
    int32_t fp_offset, link_offset; /* as in a frame_rule */
};

#ifdef ARCH_COMPLETES_FRAME_RULES
/* The value of a DWARF register that is the same in all frames, such as the length of scalable vectors; else 0. */
uint64_t arch_constant_register(uint64_t number);
/* Whether an instruction without unwinding rules is a PLT's, and leaves the stack and the link register alone. */
bool arch_is_undescribed_plt(uintptr_t address);
/* For a vDSO without unwinding rules: finds an instruction's frame from the code, reading only `start` to `end`. */
bool arch_analyse_epilogue(uintptr_t address, uintptr_t start, uintptr_t end, struct arch_frame *frame);
#else
ARCH_INLINE uint64_t arch_constant_register(uint64_t number)
{
    (void)number;
    return 0;
}

ARCH_INLINE bool arch_is_undescribed_plt(uintptr_t address)
{
    (void)address;
    return false;
}

ARCH_INLINE bool arch_analyse_epilogue(uintptr_t address, uintptr_t start, uintptr_t end, struct arch_frame *frame)
{
    (void)address, (void)start, (void)end, (void)frame;
    return false;
}
#endif
#endif
