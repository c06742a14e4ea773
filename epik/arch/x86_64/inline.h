/* inline.h - the constants and inline functions of arch.h for x86-64 with glibc. The cycle counter is the TSC. */
#ifndef EPIK_ARCH_X86_64_INLINE_H
#define EPIK_ARCH_X86_64_INLINE_H

#define ARCH_CLOCKSOURCE "tsc"
#define ARCH_HAS_OWN_HOOKS
#define ARCH_SAVED_OFFSET int16_t

enum {
    ARCH_HAS_CYCLE_COUNTER = true,
    ARCH_PATCHES_PLAIN_HOOKS = true,
    ARCH_CAN_UNWIND = true,
    ARCH_DWARF_FP = 6,
    ARCH_DWARF_SP = 7,
    ARCH_DWARF_RETURN_ADDRESS = 16,
    ARCH_RETURN_ADDRESS_DEPTH = 8,
    ARCH_RED_ZONE = 128,
    ARCH_SIGNAL_FRAME_ALIGNMENT = 64,
};

ARCH_INLINE uint64_t arch_cycles(void)
{
    return __builtin_ia32_rdtsc();
}

/* No register tells the rate on every processor, but all lie near their cores' base frequency. */
ARCH_INLINE uint64_t arch_cycles_in(uint64_t ns)
{
    return ns * 3;
}

ARCH_INLINE uintptr_t arch_stack_pointer(void)
{
    uintptr_t pointer;
    __asm__ volatile("mov %%rsp, %0" : "=r"(pointer));
    return pointer;
}

/* glibc keeps it in the seventh word, xored with the thread's pointer guard and rotated. */
ARCH_INLINE uintptr_t arch_jump_stack_pointer(const jmp_buf target)
{
    uintptr_t guard, stored = (uintptr_t)target[0].__jmpbuf[6];
    __asm__("mov %%fs:0x30, %0" : "=r"(guard));
    return (stored >> 17 | stored << 47) ^ guard;
}

#define ARCH_HAS_SYSTEM_CALL
ARCH_INLINE long arch_system_call(long number, long a, long b, long c, long d, long e, long f)
{
    register long fourth __asm__("r10") = d, fifth __asm__("r8") = e, sixth __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
}

ARCH_INLINE struct arch_registers arch_registers_here(void)
{
    struct arch_registers here = {0};
    __asm__ volatile("mov %%rbp, %2; mov %%rsp, %1; lea 0(%%rip), %0" : "=a"(here.pc), "=c"(here.sp), "=d"(here.fp));
    return here;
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
