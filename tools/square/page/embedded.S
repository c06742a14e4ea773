/* The page's files as C strings. PAGE_SCRIPT and PAGE_STYLE are the scripts and the styles of browser/, joined. */
.macro embed name, file
    .globl \name
    .hidden \name
\name:
    .incbin "\file"
    .byte 0
.endm

    .section .rodata
    embed page_html, "tools/square/page/browser/index.html"
    embed page_style, PAGE_STYLE
    embed page_script, PAGE_SCRIPT
    .section .note.GNU-stack, "", %progbits
