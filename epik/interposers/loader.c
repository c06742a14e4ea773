/* Learns of modules as they are loaded and unloaded, through __gmon_start__ and dlclose. dlopen itself cannot be
 * wrapped: where it searches depends on its caller. */
#include "epik/interposers/interposers.h"

#pragma weak epk_module_starts
void (*epk_on_module_start)(const void *address) = epk_module_starts;

/* The C runtime's _init calls this profiling hook in every module, if anybody defines it. */
EPK_EXPORT void __gmon_start__(void);
void __gmon_start__(void)
{
    KEEP_ERRNO;
    if (epk_recording)
        modules_refresh();
    if (epk_on_module_start)
        epk_on_module_start(__builtin_return_address(0));
}

EPK_EXPORT int dlclose(void *handle)
{
    static void *_Atomic real_dlclose;
    int result = REAL(dlclose)(handle);
    if (epk_recording)
        modules_refresh();
    return result;
}
