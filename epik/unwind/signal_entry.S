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

/* See sample_signal.h. */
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
    push %rbx
    push %r12
    mov %rdi, %r10
    mov %rsi, %r11
    mov %rcx, %rax
    mov %r9, %rbx
    sub %rsp, %rbx /* the size of the copy */
    mov %r8, %r12
    sub %rbx, %r12
    and $-16, %r12 /* its place */
    mov %rsp, %rsi
    mov %r12, %rdi
    mov %rbx, %rcx
    rep movsb
    mov %r12, %rsp
    mov %r10, %rdi
    mov %r11, %rsi
    call *%rax
    lea -16(%rbp), %rsp
    mov %r12, %rsi
    mov %rsp, %rdi
    mov %rbx, %rcx
    rep movsb
    pop %r12
    pop %rbx
    pop %rbp
    .cfi_def_cfa rsp, 8
    ret
    .cfi_endproc
    .size call_on_stack, . - call_on_stack
#endif

    .section .note.GNU-stack, "", %progbits
