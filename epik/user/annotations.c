/* The adapter for the program's own regions: the functions behind the annotation macros. Programs keep calling them,
 * so their names and meaning never change. */
#pragma GCC visibility push(default)
#include <tarry/user.h>
#pragma GCC visibility pop

#include "epik/user/named.h"

#include <otf2/OTF2_Definitions.h>

#define CALLER __builtin_return_address(0)

/* A forked child must not get here: another thread may have held the table's lock. */
static struct epk_region *region_of(const char *name, size_t length, const char *file, int line)
{
    const struct epk_region like = {.name = name,
                                    .file = file,
                                    .line = (uint32_t)line,
                                    .last_line = (uint32_t)line,
                                    .paradigm = OTF2_PARADIGM_USER,
                                    .role = OTF2_REGION_ROLE_CODE,
                                    .flags = JOURNAL_RUNS_PROGRAM};
    return name && (epk_recording || epk_start_recording()) ? epk_named_region(&like, length) : NULL;
}

static struct epk_region *region_of_handle(void *const *handle)
{
    return __atomic_load_n(handle, __ATOMIC_ACQUIRE);
}

static void begin(struct epk_region *region, const void *site)
{
    struct epk_thread *thread = region && !epk_paused ? epk_thread() : NULL;
    if (thread)
        epk_region_begin(thread, region, site, epk_now());
}

static void end(struct epk_region *region)
{
    struct epk_thread *thread = region ? epk_thread() : NULL;
    if (thread)
        epk_region_end(thread, region, epk_now());
}

void tarry_define(void **handle, const char *name, const char *file, int line)
{
    if (!region_of_handle(handle) && name)
        __atomic_store_n(handle, region_of(name, strlen(name), file, line), __ATOMIC_RELEASE);
}

void tarry_enter(void *const *handle)
{
    begin(region_of_handle(handle), CALLER);
}

void tarry_leave(void *const *handle)
{
    end(region_of_handle(handle));
}

/* Without a line of its own, a region is placed by the debug information of the call that begins it. */
void tarry_begin(const char *name)
{
    begin(region_of(name, name ? strlen(name) : 0, "", 0), CALLER);
}

void tarry_end(const char *name)
{
    end(region_of(name, name ? strlen(name) : 0, "", 0));
}

void tarry_pause(void)
{
    epk_set_paused(true);
}

void tarry_resume(void)
{
    epk_set_paused(false);
}

int tarry_is_recording(void)
{
    return epk_recording && !epk_paused;
}

/* Fortran: a string's length is a hidden last argument, and trailing blanks mean nothing. */

#define FORTRAN(name, ...)                \
    EPK_EXPORT void name##_(__VA_ARGS__); \
    void name##_(__VA_ARGS__)

static struct epk_region *fortran_region(const char *name, size_t length)
{
    length = (uint32_t)length; /* some compilers pass an int */
    while (length && name[length - 1] == ' ')
        length--;
    return region_of(name, length, "", 0);
}

FORTRAN(tarry_define, void **handle, const char *name, size_t length)
{
    if (!region_of_handle(handle))
        __atomic_store_n(handle, fortran_region(name, length), __ATOMIC_RELEASE);
}

FORTRAN(tarry_start, void **handle, const char *name, size_t length)
{
    tarry_define_(handle, name, length);
    begin(region_of_handle(handle), CALLER);
}

FORTRAN(tarry_enter, void *const *handle)
{
    begin(region_of_handle(handle), CALLER);
}

FORTRAN(tarry_leave, void *const *handle)
{
    tarry_leave(handle);
}

FORTRAN(tarry_begin, const char *name, size_t length)
{
    begin(fortran_region(name, length), CALLER);
}

FORTRAN(tarry_end, const char *name, size_t length)
{
    end(fortran_region(name, length));
}

FORTRAN(tarry_pause, void)
{
    tarry_pause();
}

FORTRAN(tarry_resume, void)
{
    tarry_resume();
}

FORTRAN(tarry_is_recording, int *answer)
{
    *answer = tarry_is_recording();
}
