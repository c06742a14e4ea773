/* Reached through the linker's --wrap: tells when the frames that an exception skipped have ended. */
#include "epik/compiler/hooks.h"

void *__real___cxa_begin_catch(void *exception);
void *__wrap___cxa_begin_catch(void *exception);

void *__wrap___cxa_begin_catch(void *exception)
{
    epk_stack_cut((uintptr_t)__builtin_dwarf_cfa());
    return __real___cxa_begin_catch(exception);
}
