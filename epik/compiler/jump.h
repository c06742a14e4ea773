/* jump.h - non-local jumps. A catch or a longjmp ends the frames that it skips, which the stack pointer at its
 * target identifies, and also whatever the recorder was doing in them. */
#ifndef EPIK_COMPILER_JUMP_H
#define EPIK_COMPILER_JUMP_H
#include "epik/compiler/hooks.h"

bool jump_leaves_guarded_section(uintptr_t target); /* see jump_guard_begin */
#endif
