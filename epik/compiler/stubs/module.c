/* Linked into every module that skin links: starts the recorder, and forwards the hooks of -finstrument-functions. */
#include "epik/compiler/hooks.h"

void epk_built_with_skin(void);
void __cyg_profile_func_enter(void *function, void *site);
void __cyg_profile_func_exit(void *function, void *site);

#ifdef ARCH_HAS_OWN_HOOKS
#define IN_MODULE __attribute__((weak, visibility("hidden")))
extern const struct arch_sled __start_xray_instr_map IN_MODULE, __stop_xray_instr_map IN_MODULE;
void __xray_init(void) __attribute__((weak)); /* the sleds belong to XRay's own runtime, if that is linked */
__attribute__((visibility("hidden"))) void epk_enter(void), __return__(void);
#endif

void __attribute__((constructor(101))) epk_built_with_skin(void)
{
#ifdef ARCH_HAS_OWN_HOOKS
    if (&__start_xray_instr_map && !__xray_init) {
        epk_module_loaded_with_sleds(&__start_xray_instr_map, &__stop_xray_instr_map, epk_enter, __return__);
        return;
    }
#endif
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
