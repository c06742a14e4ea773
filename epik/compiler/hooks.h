/* hooks.h - the function hooks: the entry points that skin-built modules reach through the stubs linked into them.
 * Programs keep those stubs, so these names and their meaning never change.
 *
 * Each thread has a shadow stack of its open functions. Returns are paired with entries by the stack pointer and not
 * by count, since exceptions and longjmp skip returns, and C++ thunks add them. */
#ifndef EPIK_COMPILER_HOOKS_H
#define EPIK_COMPILER_HOOKS_H
#include "epik/adapter/adapter.h"

/* `address` is any in the module's code. */
EPK_EXPORT void epk_module_loaded(const void *address);
/* In its place for a module with sleds (arch_fill_sleds). */
EPK_EXPORT void epk_module_loaded_with_sleds(const struct arch_sled *first, const struct arch_sled *end,
                                             const void *enter_stub, const void *return_stub);
EPK_EXPORT void epk_module_unloading(const void *address);

/* A catch or a longjmp goes on in the frame with this stack pointer. */
EPK_EXPORT void epk_stack_cut(uintptr_t stack);

/* For -finstrument-functions; `stack` is the function's stack pointer. */
EPK_EXPORT void epk_function_enter(const void *function, uintptr_t stack);
EPK_EXPORT void epk_function_exit(const void *function);
/* The same where ARCH_PATCHES_PLAIN_HOOKS: `site` is the return address of `stub`, which the compiler has called. */
EPK_EXPORT void epk_function_enter_at(const void *function, uintptr_t stack, uintptr_t site, uintptr_t stub);
EPK_EXPORT void epk_function_exit_at(const void *function, uintptr_t site, uintptr_t stub);

/* The slow paths of the hooks in epik/arch/: `site` follows the hook's call, `stack` holds the return address. */
void hook_enter_slowly(uintptr_t site, uintptr_t stack);
void hook_return_slowly(uintptr_t site, uintptr_t stack);
#endif
