/* The page's files as C strings. PAGE_SCRIPT is the scripts of page/ joined in order. */
.macro embed name, file
    .globl \name
    .hidden \name
\name:
    .incbin "\file"
    .byte 0
.endm

    .section .rodata
    embed page_html, "tools/square/page/browser/index.html"
    embed page_style, "tools/square/page/browser/style.css"
    embed page_script, PAGE_SCRIPT
    .section .note.GNU-stack, "", %progbits
