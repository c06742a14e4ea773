/* modules.h - recognises loaded libraries, such as OpenMP runtimes, by the beginnings of their file names. */
#ifndef OPARI_MODULES_H
#define OPARI_MODULES_H
#include <stdbool.h>

struct loaded_runtimes {
    unsigned count;
    const void *last; /* an address in the last of them, or NULL */
};

/* The OpenMP runtimes of the whole process. Does not wait for a dlopen that is running constructors. */
struct loaded_runtimes loaded_runtimes(void);
/* Whether the file's name begins with one of the words, which end with NULL. */
bool is_named(const char *path, const char *const *prefixes);
#endif
