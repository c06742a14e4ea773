/* What the sampler's handler needs below C. */
#ifdef __x86_64__
    .text

/* Where a handler returns to. It has no unwind table: unwinders know a signal's frame by these very bytes. */
    .globl signal_return
    .hidden signal_return
    nop
signal_return:
    movq $15, %rax /* rt_sigreturn */
    syscall

/* void call_on_stack(void *argument, void (*function)(void *), void *top) */
    .globl call_on_stack
    .hidden call_on_stack
    .type call_on_stack, @function
call_on_stack:
    .cfi_startproc
    push %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_offset rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register rbp
    mov %rdx, %rsp
    call *%rsi
    leave
    .cfi_def_cfa rsp, 8
    ret
    .cfi_endproc
    .size call_on_stack, . - call_on_stack
#endif

    .section .note.GNU-stack, "", %progbits
