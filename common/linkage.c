#include "common/linkage.h"

#include <string.h>

enum { VERSION_IS_OLD = 0x8000 };

/* The loader has added the bias already, unless the dynamic section is read-only. */
static void *table_at(const struct linkage *module, const ElfW(Dyn) * entry)
{
    uintptr_t address = entry->d_un.d_ptr;
    return (void *)(linkage_holds(module, address) ? address : module->bias + address);
}

static void read_dynamic_section(struct linkage *module, const ElfW(Dyn) * entry)
{
    const ElfW(Dyn) *soname = NULL;
    size_t relative = 0;
    for (; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_SYMTAB)
            module->symbols = table_at(module, entry);
        else if (entry->d_tag == DT_STRTAB)
            module->names = table_at(module, entry);
        else if (entry->d_tag == DT_VERSYM)
            module->versions = table_at(module, entry);
        else if (entry->d_tag == DT_GNU_HASH)
            module->gnu_hash = table_at(module, entry);
        else if (entry->d_tag == DT_HASH)
            module->classic_hash = table_at(module, entry);
        else if (entry->d_tag == DT_RELA || entry->d_tag == DT_JMPREL)
            module->relocations[entry->d_tag == DT_JMPREL].items = table_at(module, entry);
        else if (entry->d_tag == DT_RELASZ || entry->d_tag == DT_PLTRELSZ)
            module->relocations[entry->d_tag == DT_PLTRELSZ].count = entry->d_un.d_val / sizeof(ElfW(Rela));
        else if (entry->d_tag == DT_RELACOUNT)
            relative = entry->d_un.d_val;
        else if (entry->d_tag == DT_SONAME)
            soname = entry;
    }
    if (relative) {
        module->relocations[0].items += relative;
        module->relocations[0].count -= relative;
    }
    if (soname)
        module->soname = module->names + soname->d_un.d_val;
}

struct linkage linkage_read_segments(const struct dl_phdr_info *info)
{
    struct linkage module = {info->dlpi_name,
                             "",
                             info->dlpi_addr,
                             UINTPTR_MAX,
                             .segments = info->dlpi_phdr,
                             .segment_count = info->dlpi_phnum};
    for (const ElfW(Phdr) *segment = module.segments; segment < module.segments + module.segment_count; segment++)
        if (segment->p_type == PT_LOAD) {
            uintptr_t start = module.bias + segment->p_vaddr;
            module.start = start < module.start ? start : module.start;
            module.end = start + segment->p_memsz;
        }
    return module;
}

struct linkage linkage_read(const struct dl_phdr_info *info)
{
    struct linkage module = linkage_read_segments(info);
    for (const ElfW(Phdr) *segment = module.segments; segment < module.segments + module.segment_count; segment++)
        if (segment->p_type == PT_DYNAMIC)
            read_dynamic_section(&module, (const ElfW(Dyn) *)(module.bias + segment->p_vaddr));
    return module;
}

static int match_address(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct linkage *wanted = data, module = linkage_read_segments(info);
    if (!linkage_holds(&module, wanted->start))
        return 0;
    *wanted = linkage_read(info);
    return 1;
}

bool linkage_at(const void *address, struct linkage *module)
{
    *module = (struct linkage){.start = (uintptr_t)address};
    return dl_iterate_phdr(match_address, module);
}

static bool defines(const struct linkage *module, uint32_t index, const char *name)
{
    const ElfW(Sym) *symbol = &module->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && !(module->versions && module->versions[index] & VERSION_IS_OLD) &&
           !strcmp(module->names + symbol->st_name, name);
}

uint32_t linkage_hash(const char *name)
{
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    return hash;
}

static uint32_t search_gnu_hash(const struct linkage *module, const char *name, uint32_t hash)
{
    uint32_t bucket_count = module->gnu_hash[0], first = module->gnu_hash[1];
    const uint32_t *buckets = (const uint32_t *)((const ElfW(Addr) *)(module->gnu_hash + 4) + module->gnu_hash[2]);
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        uint32_t stored = buckets[bucket_count + index - first]; /* its lowest bit ends the chain */
        if ((stored ^ hash) <= 1 && defines(module, index, name))
            return index;
        if (stored & 1)
            break;
    }
    return 0;
}

static uint32_t search_classic_hash(const struct linkage *module, const char *name)
{
    uint32_t hash = 0, bucket_count = module->classic_hash[0];
    for (const char *letter = name; *letter; letter++) {
        hash = (hash << 4) + (unsigned char)*letter;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    const uint32_t *buckets = module->classic_hash + 2;
    uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;
    while (index && !defines(module, index, name))
        index = buckets[bucket_count + index];
    return index;
}

ElfW(Sym) * linkage_hashed_symbol(const struct linkage *module, const char *name, uint32_t hash)
{
    uint32_t index = module->gnu_hash       ? search_gnu_hash(module, name, hash)
                     : module->classic_hash ? search_classic_hash(module, name)
                                            : 0;
    return index ? &module->symbols[index] : NULL;
}

void *linkage_present_version(void *function, const char *name)
{
    struct linkage module;
    const ElfW(Sym) *symbol = function && linkage_at(function, &module) ? linkage_symbol(&module, name) : NULL;
    return symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC ? (void *)(module.bias + symbol->st_value) : function;
}
