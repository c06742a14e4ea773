#include "opari/modules.h"

#include <link.h>
#include <string.h>

bool is_named(const char *path, const char *const *prefixes)
{
    const char *name = basename(path);
    while (*prefixes && strncmp(name, *prefixes, strlen(*prefixes)) != 0)
        prefixes++;
    return *prefixes;
}

static int count_runtime(struct dl_phdr_info *info, size_t size, void *data)
{
    static const char *const runtimes[] = {"libgomp", "libomp.", "libomp-", "libiomp", NULL};
    (void)size;
    struct loaded_runtimes *found = data;
    if (is_named(info->dlpi_name, runtimes))
        *found = (struct loaded_runtimes){found->count + 1, info->dlpi_phdr};
    return 0;
}

struct loaded_runtimes loaded_runtimes(void)
{
    struct loaded_runtimes found = {0};
    dl_iterate_phdr(count_runtime, &found);
    return found;
}
