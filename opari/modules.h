/* modules.h - which loaded file an address lies in. */
#ifndef OPARI_MODULES_H
#define OPARI_MODULES_H
#include <stdbool.h>
#include <stdint.h>

struct loaded_module {
    uintptr_t start, end;
    const char *path;         /* empty for the program */
    unsigned runtime_count;   /* of OpenMP runtimes in the whole process */
    const void *last_runtime; /* an address in the last of them */
};

/* Unlike dladdr, it does not wait for a dlopen that is running constructors. */
bool loaded_module_at(const void *address, struct loaded_module *module);
/* Whether the file's name begins with one of the words, which end with NULL. */
bool is_named(const char *path, const char *const *prefixes);
#endif
