/* Entering and leaving a signal handler as the kernel does, which C cannot express. */
    .text

/* Where a handler returns to. It has no unwind table: unwinders know a signal's frame by these very instructions. */
    .p2align 2
    nop
signal_return:
    mov x8, #139 /* rt_sigreturn */
    svc #0

/* Enters a handler with the stack pointer at its frame. frames.c has the prototype. */
    .globl jump_to_handler
    .hidden jump_to_handler
    .type jump_to_handler, %function
jump_to_handler:
    mov sp, x4
    mov x29, x5
    adr x30, signal_return
    mov x16, x3 /* a function's landing pad (BTI) accepts a branch through this register */
    br x16
    .size jump_to_handler, . - jump_to_handler

    .section .note.GNU-stack, "", %progbits
