/* frame_rule.h - an interpreter of DWARF's call frame information (CFI) in a module's .eh_frame: how to get from an
 * instruction's frame to its caller's. It follows only the stack pointer, the frame pointer and the return address.
 *
 * Ours and not a library's, because it runs in a signal handler of a program that must not notice: it takes no lock,
 * allocates nothing and opens no descriptor, and its caller checks each address against the stack, so the wrong
 * rules of hand-written assembler cannot fault. The registers' numbers come from epik/arch/arch.h. */
#ifndef EPIK_UNWIND_FRAME_RULE_H
#define EPIK_UNWIND_FRAME_RULE_H
#include "epik/arch/arch.h"

/* Where the caller's stack pointer is, which DWARF calls the canonical frame address. */
enum frame_base {
    FRAME_UNKNOWN = 0,
    FRAME_OUTERMOST,
    FRAME_FROM_SP,
    FRAME_FROM_FP,
    FRAME_REALIGNED, /* stored at the frame pointer plus `offset`; the frame pointer points at the caller's */
};

struct frame_rule {
    uint32_t into_function; /* the instruction's distance from the function's start */
    int32_t offset;
    /* Of the saved frame pointer and link register from the caller's stack pointer; 0 if unchanged. */
    ARCH_SAVED_OFFSET fp_offset, link_offset;
    uint8_t base;
};

struct frame_rule frame_rule_at(uintptr_t address);
uintptr_t frame_function_start(uintptr_t address); /* 0 if unknown */
#endif
