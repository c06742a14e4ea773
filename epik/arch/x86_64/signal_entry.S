/* Entering and leaving a signal handler as the kernel and the C library do, which C cannot express. */
    .text

/* Where a handler returns to. It has no unwind table: unwinders know a signal's frame by these very bytes. */
    .globl signal_return
    .hidden signal_return
    nop
signal_return:
    movq $15, %rax /* rt_sigreturn */
    syscall

/* Enters a handler as the kernel does, with the stack pointer at its frame. frames.c has the prototype. */
    .globl jump_to_handler
    .hidden jump_to_handler
    .type jump_to_handler, @function
jump_to_handler:
    mov %r8, %rsp
    xor %eax, %eax
    jmp *%rcx
    .size jump_to_handler, . - jump_to_handler

    .section .note.GNU-stack, "", %progbits
