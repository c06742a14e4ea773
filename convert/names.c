#include "convert/names.h"

#include "common/memory.h"

#include <stdio.h>
#include <stdlib.h>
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

/* Flang writes _Q and then each scope as a capital and a lower-case name: Module, Submodule, host procedure (F), Block,
 * and last the Procedure; see its BijectiveInternalNameUniquing.md. NULL for any other symbol. */
static char *flang_demangle(const char *symbol)
{
    if (!strcmp(symbol, "_QQmain"))
        return xstrdup("MAIN__"); /* as gfortran calls the main program */
    if (strncmp(symbol, "_Q", 2) != 0)
        return NULL;
    char *name = xmalloc(2 * strlen(symbol)), *end = name;
    for (const char *scope = symbol + 2; *scope && strchr("MSFBP", *scope);) {
        char kind = *scope++;
        int length = (int)strspn(scope, "abcdefghijklmnopqrstuvwxyz0123456789_$");
        const char *separator = end == name ? "" : kind == 'S' ? "." : "::";
        if (length && kind != 'B') /* the main program is a host without a name */
            end += sprintf(end, "%s%.*s", separator, length, scope);
        scope += length;
        if (kind == 'P' && length && !*scope)
            return name;
    }
    free(name);
    return NULL;
}

static char *demangle(const char *symbol, int options)
{
    char *name = rust_demangle(symbol, 0); /* first, as its older symbols are valid ones of C++ */
    if (name || (name = cplus_demangle_v3(symbol, options)) || (name = flang_demangle(symbol)))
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
    return strstr(symbol, "._omp_fn.") || strstr(symbol, "._omp_cpyfn.") || strstr(symbol, ".omp_") ||
           strstr(symbol, ".omp.reduction.");
}
