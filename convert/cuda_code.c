#include "convert/cuda_code.h"

#include "convert/names.h"

#define STUB "__device_stub_"

static bool is_runtime_call(const char *symbol)
{
    return !strncmp(symbol + strspn(symbol, "_"), "cuda", strlen("cuda"));
}

static bool is_runtime_inside(const char *symbol)
{
    return symbol && !strncmp(symbol, "libcudart_static_", strlen("libcudart_static_"));
}

/* A program may name its own functions like the runtime's calls, but only those lie among the runtime's insides. */
bool cuda_is_static_runtime(const struct binary *binary, uint64_t address)
{
    for (int direction = -1; direction <= 1; direction += 2) {
        const char *symbol;
        int distance = 0;
        while ((symbol = binary_symbol_beside(binary, address, distance)) && is_runtime_call(symbol))
            distance += direction;
        if (!is_runtime_inside(symbol))
            return false;
    }
    return true;
}

bool cuda_is_glue(const char *name, const char *file)
{
    return strstr(name, STUB) || !strcmp(basename(file), "cuda_runtime.h") || strstr(file, "/include/crt/") ||
           strstr(file, "/nvtx3/") || strstr(file, ".cudafe1.stub.c");
}

/* Without its namespaces and its template's arguments. The caller frees it. */
static char *bare_name(const char *symbol)
{
    char *name = symbol_name(symbol);
    name[strcspn(name, "<")] = '\0';
    const char *bare = strrchr(name, ':') ? strrchr(name, ':') + 1 : name;
    return memmove(name, bare, strlen(bare) + 1);
}

/* A stub's name ends in the kernel's symbol, and that of a template's wrapper in the kernel's name. A function of the
 * program's may have that name too, but not also its namespace and parameters. */
bool cuda_is_stub_of(const char *stub, const char *symbol)
{
    const char *start = strstr(stub, STUB);
    if (!start)
        return false;
    char *kernel = symbol_signature(start + strlen(STUB)), *function = symbol_signature(symbol);
    char *one = bare_name(start + strlen(STUB)), *other = bare_name(symbol);
    bool has_signatures = kernel[strcspn(kernel, "(<")] == '(' && strchr(function, '('); /* and it is no template */
    bool is_same = has_signatures ? !strcmp(kernel, function) : !strcmp(one, other);
    free(kernel);
    free(function);
    free(one);
    free(other);
    return is_same;
}
