/* inline.h - the constants and inline functions of arch.h for aarch64 with glibc. The cycle counter is the generic
 * timer's virtual count, which runs at anything from a few MHz to 1 GHz. */
#ifndef EPIK_ARCH_AARCH64_INLINE_H
#define EPIK_ARCH_AARCH64_INLINE_H

#define ARCH_CLOCKSOURCE "arch_sys_counter"
#define ARCH_COMPLETES_FRAME_RULES
#define ARCH_SAVED_OFFSET int32_t /* registers are saved below the local variables, however large those are */

enum {
    ARCH_HAS_CYCLE_COUNTER = true,
    ARCH_PATCHES_PLAIN_HOOKS = true,
    ARCH_CAN_UNWIND = true,
    ARCH_DWARF_FP = 29,
    ARCH_DWARF_SP = 31,
    ARCH_DWARF_RETURN_ADDRESS = 30,
    ARCH_RETURN_ADDRESS_DEPTH = 0,
    ARCH_RED_ZONE = 0,
    ARCH_SIGNAL_FRAME_ALIGNMENT = 16,
};

/* Without the barrier the counter may be read early, and so before the end of a wait or before the last reading. */
ARCH_INLINE uint64_t arch_cycles(void)
{
    uint64_t count;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(count) : : "memory");
    return count;
}

ARCH_INLINE uint64_t arch_cycles_in(uint64_t ns)
{
    uint64_t per_second; /* 32 bits */
    __asm__("mrs %0, cntfrq_el0" : "=r"(per_second));
    return (uint64_t)((__uint128_t)ns * ((per_second << 32) / 1000000000) >> 32);
}

ARCH_INLINE uintptr_t arch_stack_pointer(void)
{
    uintptr_t pointer;
    __asm__ volatile("mov %0, sp" : "=r"(pointer));
    return pointer;
}

/* glibc xors the stack pointer and the return address with a guard that it does not export. A setjmp with a known
 * stack pointer gives the guard away, and the return address shows whether glibc still works that way. */
static __attribute__((noinline, unused)) uintptr_t unmangled_stack_pointer(const jmp_buf target)
{
    enum { RETURN_ADDRESS = 11, STACK_POINTER = 13, LONGEST_FUNCTION = 1024 };
    jmp_buf here;
    _setjmp(here);
    uintptr_t guard = here[0].__jmpbuf[STACK_POINTER] ^ arch_stack_pointer();
    uintptr_t into_function = (here[0].__jmpbuf[RETURN_ADDRESS] ^ guard) - (uintptr_t)unmangled_stack_pointer;
    return into_function < LONGEST_FUNCTION ? target[0].__jmpbuf[STACK_POINTER] ^ guard : 0;
}

ARCH_INLINE uintptr_t arch_jump_stack_pointer(const jmp_buf target)
{
    return unmangled_stack_pointer(target);
}

#define ARCH_HAS_SYSTEM_CALL
ARCH_INLINE long arch_system_call(long number, long a, long b, long c, long d, long e, long f)
{
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
}

/* The clobber makes the function save its return address first. */
ARCH_INLINE struct arch_registers arch_registers_here(void)
{
    struct arch_registers here = {0};
    __asm__ volatile("mov %2, x29; mov %1, sp; adr %0, ." : "=r"(here.pc), "=r"(here.sp), "=r"(here.fp) : : "x30");
    return here;
}

/* XPACLRI, which is a NOP on processors without pointer authentication. */
ARCH_INLINE uintptr_t arch_unsigned_address(uintptr_t return_address)
{
    register uintptr_t x30 __asm__("x30") = return_address;
    __asm__("hint 7" : "+r"(x30));
    return x30;
}

/* Linux passes the two only to a handler with SA_SIGINFO. Its frame has them anyway, and begins with the first. */
ARCH_INLINE void arch_complete_handler_arguments(uintptr_t frame_address, uintptr_t return_address, siginfo_t **info,
                                                 void **context)
{
    if (arch_is_signal_return(return_address)) {
        *info = (siginfo_t *)frame_address;
        *context = *info + 1;
    }
}
#endif
