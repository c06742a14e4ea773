/* Makes dlsym(RTLD_NEXT) give a name's oldest version, as glibc does before 2.36. */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <stddef.h>

/* The real one is reached by a tail call, since it looks at its caller. */
void *dlsym(void *handle, const char *name)
{
    static const char *const oldest[] = {"GLIBC_2.2.5", "OMP_1.0"};
    void *(*real)(void *, const char *) = (void *(*)(void *, const char *))dlvsym(RTLD_NEXT, "dlsym", oldest[0]);
    for (size_t i = 0; handle == RTLD_NEXT && i < sizeof oldest / sizeof *oldest; i++) {
        void *old = dlvsym(RTLD_NEXT, name, oldest[i]);
        if (old)
            return old;
    }
    return real(handle, name);
}
