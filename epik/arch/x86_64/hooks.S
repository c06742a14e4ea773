/* The hooks that are called at a function's first instruction and before each return: by GCC's code, and from Clang's
 * sleds. They keep every register. What they cannot do in a few instructions goes to epik/compiler/hooks.c, with the
 * vector registers saved. */
#include "epik/adapter/slots.h"
#include "epik/arch/x86_64/offsets.h"

#define POP_R10 0x5a41      /* follows the hook in a contained procedure, which pushed its static chain */
#define XSAVE_PARTS 0xe7    /* x87, SSE, AVX and AVX-512 */

.macro save registers:vararg
    .irp register, \registers
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
.endm

.macro restore registers:vararg
    .irp register, \registers
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
.endm

/* Leaves the thread in rcx, the site in rdi, and the function's stack pointer in rsi. */
.macro begin_hook name, enabled
    .globl \name
    .type \name, @function
    .p2align 5
\name:
    .cfi_startproc
    endbr64
    cmpb $0, \enabled(%rip)
    jne 1f
    ret
1:  save rax, rcx, rdx, rsi, rdi, r8
    mov epk_self@gottpoff(%rip), %rcx
    mov %fs:(%rcx), %rcx
    mov 48(%rsp), %rdi
    lea 56(%rsp), %rsi
.endm

.macro leave_hook
    .cfi_remember_state
    restore r8, rdi, rsi, rdx, rcx, rax
    ret
    .cfi_restore_state
.endm

/* Leaves the slot of the key rdi in r8. */
.macro find_slot missing
    movabs $SLOT_MULTIPLIER, %r8
    imul %rdi, %r8
    shr $SLOT_SHIFT, %r8
    mov THREAD_SLOTS(%rcx), %rdx
    cmp (%rdx,%r8,8), %rdi
    je 3f
2:  cmpq $0, (%rdx,%r8,8)
    je \missing
    inc %r8d
    and $JOURNAL_SLOTS - 1, %r8d
    cmp (%rdx,%r8,8), %rdi
    jne 2b
3:
.endm

/* Moves the thread's time on, and leaves the ticks in rax and the cursor in rdx, if the record fits. */
.macro take_ticks most, otherwise
    rdtsc
    shl $32, %rdx
    or %rdx, %rax
    sub THREAD_TIME(%rcx), %rax
    cmp $\most, %rax
    ja \otherwise
    mov THREAD_CURSOR(%rcx), %rdx
    cmp THREAD_FAST_END(%rcx), %rdx
    jae \otherwise
    add %rax, THREAD_TIME(%rcx)
.endm

    .text
    begin_hook epk_enter_hook, epk_enters_on
    cmpw $POP_R10, (%rdi)
    jne 1f
    add $8, %rsi
1:  test %rcx, %rcx
    jz .Ladopt
    cmpb $0, THREAD_BUSY(%rcx)
    jne .Lentered
    mov %rsp, THREAD_BUSY_STACK(%rcx)
    movb $1, THREAD_BUSY(%rcx)
    find_slot .Lenter_slowly
    cmpb $0, THROTTLED_AFTER_SLOTS(%rdx,%r8)
    jne .Lthrottled
    mov THREAD_TOP(%rcx), %rax
    cmp (%rax), %rsi
    jae .Lenter_slowly
    cmp THREAD_LAST_FRAME(%rcx), %rax
    je .Lenter_slowly
    take_ticks JOURNAL_ENTER_TICKS, .Lenter_slowly
    shl $16, %eax
    lea 1(%rax,%r8,4), %eax
    mov %eax, (%rdx)
    add $4, %rdx
    mov %rdx, THREAD_CURSOR(%rcx)
    mov THREAD_TOP(%rcx), %rax
    add $16, %rax
    mov %rsi, (%rax)
    mov %rdi, 8(%rax)
    mov %rax, THREAD_TOP(%rcx)
.Lthrottled:
    movb $0, THREAD_BUSY(%rcx)
.Lentered:
    leave_hook
.Lenter_slowly:
    movb $0, THREAD_BUSY(%rcx)
.Ladopt:
    lea hook_enter_slowly(%rip), %r8
    call call_keeping_registers
    leave_hook
    .cfi_endproc
    .size epk_enter_hook, . - epk_enter_hook

    begin_hook epk_return_hook, epk_returns_on
    test %rcx, %rcx
    jz .Lreturned
    cmpb $0, THREAD_BUSY(%rcx)
    jne .Lreturned
    mov %rsp, THREAD_BUSY_STACK(%rcx)
    movb $1, THREAD_BUSY(%rcx)
    mov THREAD_TOP(%rcx), %r8
    cmp (%r8), %rsi
    jne .Lunmatched
    take_ticks JOURNAL_RETURN_TICKS, .Lreturn_slowly
    add %eax, %eax
    mov %ax, (%rdx)
    add $2, %rdx
    mov %rdx, THREAD_CURSOR(%rcx)
    sub $16, %r8
    mov %r8, THREAD_TOP(%rcx)
.Lignored:
    movb $0, THREAD_BUSY(%rcx)
.Lreturned:
    leave_hook
.Lunmatched:
    ja .Lreturn_slowly
    find_slot .Lreturn_slowly
    jmp .Lignored
.Lreturn_slowly:
    movb $0, THREAD_BUSY(%rcx)
    lea hook_return_slowly(%rip), %r8
    call call_keeping_registers
    leave_hook
    .cfi_endproc
    .size epk_return_hook, . - epk_return_hook

/* Calls r8 with rdi and rsi. Keeps all that the hooks have not saved. */
    .type call_keeping_registers, @function
call_keeping_registers:
    .cfi_startproc
    save rbp
    .cfi_offset rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register rbp
    push %r9
    push %r10
    push %r11
    mov hook_xsave_size(%rip), %rcx
    test %rcx, %rcx
    jz .Lfxsave
    sub %rcx, %rsp
    and $-64, %rsp
    xor %edx, %edx
    .irp offset, 512, 520, 528, 536, 544, 552, 560, 568
    mov %rdx, \offset(%rsp) /* XRSTOR faults on a header that is not clean */
    .endr
    mov $XSAVE_PARTS, %eax
    xsave (%rsp)
    call *%r8
    xor %edx, %edx
    mov $XSAVE_PARTS, %eax
    xrstor (%rsp)
    jmp .Lcalled
.Lfxsave:
    sub $512, %rsp
    and $-16, %rsp
    fxsave (%rsp)
    call *%r8
    fxrstor (%rsp)
.Lcalled:
    lea -24(%rbp), %rsp
    pop %r11
    pop %r10
    pop %r9
    pop %rbp
    .cfi_def_cfa rsp, 8
    ret
    .cfi_endproc
    .size call_keeping_registers, . - call_keeping_registers

    .section .note.GNU-stack, "", %progbits
