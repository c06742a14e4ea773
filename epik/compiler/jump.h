/* jump.h - where a longjmp goes on, which tells the recorder what frames have ended. */
#ifndef EPIK_COMPILER_JUMP_H
#define EPIK_COMPILER_JUMP_H
#include "epik/compiler/hooks.h"

bool jump_leaves_whole_work(uintptr_t target); /* see whole_begin */
#endif
