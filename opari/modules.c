#include "opari/modules.h"

#include <link.h>
#include <string.h>

struct search {
    uintptr_t address;
    struct loaded_module *module;
};

bool is_named(const char *path, const char *const *prefixes)
{
    const char *name = basename(path);
    while (*prefixes && strncmp(name, *prefixes, strlen(*prefixes)) != 0)
        prefixes++;
    return *prefixes;
}

static int visit(struct dl_phdr_info *info, size_t size, void *data)
{
    static const char *const runtimes[] = {"libgomp", "libomp.", "libomp-", "libiomp", NULL};
    (void)size;
    const struct search *search = data;
    if (is_named(info->dlpi_name, runtimes)) {
        search->module->runtime_count++;
        search->module->last_runtime = info->dlpi_phdr;
    }
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; segment++) {
        uintptr_t start = info->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && search->address - start < segment->p_memsz) {
            search->module->start = start;
            search->module->end = start + segment->p_memsz;
            search->module->path = info->dlpi_name;
        }
    }
    return 0;
}

bool loaded_module_at(const void *address, struct loaded_module *module)
{
    *module = (struct loaded_module){0};
    dl_iterate_phdr(visit, &(struct search){(uintptr_t)address, module});
    return module->path;
}
