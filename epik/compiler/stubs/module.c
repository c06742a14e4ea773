/* Linked into every module that skin links: starts the recorder, and forwards the hooks of -finstrument-functions. */
#include "epik/compiler/hooks.h"

void epk_built_with_skin(void);
void __cyg_profile_func_enter(void *function, void *site);
void __cyg_profile_func_exit(void *function, void *site);

void __attribute__((constructor(101))) epk_built_with_skin(void)
{
    epk_module_loaded(epk_built_with_skin);
}

static void __attribute__((destructor(101))) unloading(void)
{
    epk_module_unloading(epk_built_with_skin);
}

/* Weak, as a program may have hooks of its own. */
void __attribute__((weak)) __cyg_profile_func_enter(void *function, void *site)
{
    (void)site;
    if (ARCH_PATCHES_PLAIN_HOOKS)
        epk_function_enter_at(function, (uintptr_t)__builtin_dwarf_cfa(), (uintptr_t)__builtin_return_address(0),
                              (uintptr_t)__cyg_profile_func_enter);
    else
        epk_function_enter(function, (uintptr_t)__builtin_dwarf_cfa());
}

void __attribute__((weak)) __cyg_profile_func_exit(void *function, void *site)
{
    (void)site;
    if (ARCH_PATCHES_PLAIN_HOOKS)
        epk_function_exit_at(function, (uintptr_t)__builtin_return_address(0), (uintptr_t)__cyg_profile_func_exit);
    else
        epk_function_exit(function);
}
