/* inline.h - the constants and inline functions of arch.h for a processor without a port. */
#ifndef EPIK_ARCH_PORTABLE_INLINE_H
#define EPIK_ARCH_PORTABLE_INLINE_H

enum { ARCH_HAS_CYCLE_COUNTER = false, ARCH_PATCHES_PLAIN_HOOKS = false, ARCH_CAN_UNWIND = false };

/* Placeholders, so that the code for those features compiles. */
#define ARCH_CLOCKSOURCE ""
#define ARCH_SAVED_OFFSET int16_t
enum {
    ARCH_DWARF_FP = 0,
    ARCH_DWARF_SP = 1,
    ARCH_DWARF_RETURN_ADDRESS = 2,
    ARCH_RETURN_ADDRESS_DEPTH = 0,
    ARCH_RED_ZONE = 0,
    ARCH_SIGNAL_FRAME_ALIGNMENT = 1,
};

ARCH_INLINE uint64_t arch_cycles(void)
{
    return 0;
}

ARCH_INLINE uint64_t arch_cycles_in(uint64_t ns)
{
    return ns;
}

ARCH_INLINE uintptr_t arch_stack_pointer(void)
{
    return (uintptr_t)__builtin_frame_address(0);
}

ARCH_INLINE uintptr_t arch_jump_stack_pointer(const jmp_buf target)
{
    (void)target;
    return 0;
}

ARCH_INLINE struct arch_registers arch_registers_here(void)
{
    return (struct arch_registers){0};
}

ARCH_INLINE uintptr_t arch_unsigned_address(uintptr_t return_address)
{
    return return_address;
}

ARCH_INLINE void arch_complete_handler_arguments(uintptr_t frame_address, uintptr_t return_address, siginfo_t **info,
                                                 void **context)
{
    (void)frame_address, (void)return_address, (void)info, (void)context;
}
#endif
