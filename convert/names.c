#include "convert/names.h"

#include "common/memory.h"

#include <string.h>

/* From libiberty, whose header lies elsewhere on each system and declares an xrealloc of its own. */
char *cplus_demangle_v3(const char *mangled, int options);
char *rust_demangle(const char *mangled, int options);
enum { DMGL_PARAMS = 1, DMGL_ANSI = 2 };

#define FORTRAN_MODULE "_MOD_"

char *symbol_of_original(const char *symbol)
{
    const char *procedure = strstr(symbol, FORTRAN_MODULE); /* a submodule's name has a dot before it */
    const char *hash = strncmp(symbol, "_ZN", 3) ? NULL : strstr(symbol, "17h"); /* Rust has ".." for "::" */
    const char *from = procedure ? procedure : hash && strchr(symbol, '$') ? hash : symbol + (*symbol != '\0');
    return xformat("%.*s", (int)(from + strcspn(from, ".@") - symbol), symbol);
}

static char *demangle(const char *symbol, int options)
{
    char *name = rust_demangle(symbol, 0); /* first, as its older symbols are valid ones of C++ */
    if (name || (name = cplus_demangle_v3(symbol, options)))
        return name;
    const char *procedure = strncmp(symbol, "__", 2) ? NULL : strstr(symbol + 2, FORTRAN_MODULE);
    if (procedure)
        return xformat("%.*s::%s", (int)(procedure - symbol - 2), symbol + 2, procedure + strlen(FORTRAN_MODULE));
    return xstrdup(symbol);
}

char *symbol_name(const char *symbol)
{
    return demangle(symbol, DMGL_ANSI);
}

char *symbol_signature(const char *symbol)
{
    return demangle(symbol, DMGL_ANSI | DMGL_PARAMS);
}

bool symbol_is_outlined(const char *symbol)
{
    return strstr(symbol, "._omp_fn.") || strstr(symbol, "._omp_cpyfn.") || strstr(symbol, ".omp_");
}
