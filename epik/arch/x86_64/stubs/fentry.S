/* Hidden in every module, so that the compiler's calls are direct: a PLT's lazy resolver would change registers. */
.macro stub name, hook
    .globl \name
    .hidden \name
    .type \name, @function
\name:
    .cfi_startproc
    endbr64
    jmp *\hook@GOTPCREL(%rip)
    .cfi_endproc
    .size \name, . - \name
.endm

    .text
    stub epk_enter, epk_enter_hook
    stub __return__, epk_return_hook

    .section .note.GNU-stack, "", %progbits
