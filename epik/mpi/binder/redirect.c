#include "epik/mpi/binder/redirect.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct pages {
    uintptr_t start, end;
    int protection;
};

static const ElfW(Phdr) * segment_at(const struct linkage *module, unsigned type, uintptr_t address)
{
    for (const ElfW(Phdr) *segment = module->segments; segment < module->segments + module->segment_count; segment++)
        if (segment->p_type == type && address - (module->bias + segment->p_vaddr) < segment->p_memsz)
            return segment;
    return NULL;
}

/* The page with the protection that the loader gave it. Of the RELRO segment, it makes only complete pages
 * read-only. */
static struct pages page_at(const struct linkage *module, uintptr_t address)
{
    uintptr_t size = (uintptr_t)getpagesize();
    struct pages page = {address - address % size, address - address % size + size, PROT_READ};
    const ElfW(Phdr) *relro = segment_at(module, PT_GNU_RELRO, address), *load = segment_at(module, PT_LOAD, address);
    if (load && !(relro && page.end <= module->bias + relro->p_vaddr + relro->p_memsz))
        page.protection |= (load->p_flags & PF_W ? PROT_WRITE : 0) | (load->p_flags & PF_X ? PROT_EXEC : 0);
    return page;
}

/* The pages of a module that have been made writable. Its tables lie in few. */
struct writing {
    const struct linkage *module;
    struct pages opened[64];
    size_t count;
};

static void close_pages(struct writing *writing)
{
    for (; writing->count; writing->count--) {
        const struct pages *page = &writing->opened[writing->count - 1];
        mprotect((void *)page->start, page->end - page->start, page->protection);
    }
}

static bool store(struct writing *writing, uintptr_t *place, uintptr_t value)
{
    struct pages page = page_at(writing->module, (uintptr_t)place);
    bool is_open = page.protection & PROT_WRITE;
    for (size_t i = 0; i < writing->count && !is_open; i++)
        is_open = writing->opened[i].start == page.start;
    if (!is_open) {
        if (writing->count == sizeof writing->opened / sizeof *writing->opened)
            close_pages(writing);
        if (mprotect((void *)page.start, page.end - page.start, page.protection | PROT_WRITE) != 0)
            return false;
        writing->opened[writing->count++] = page;
    }
    __atomic_store_n(place, value, __ATOMIC_RELEASE);
    return true;
}

struct reference {
    uintptr_t *place;
    const ElfW(Sym) * symbol;
    const char *names; /* of the module */
    uintptr_t addend;
};

/* Most references are decided without it, and so without fetching their symbol. */
static const char *name_of(const struct reference *reference)
{
    return reference->names + reference->symbol->st_name;
}

/* Stores what `decide` returns for each of the module's references to a name, unless that is 0. */
static bool rebind(const struct linkage *module, uintptr_t (*decide)(const struct reference *, const void *),
                   const void *context)
{
    struct writing writing = {.module = module};
    bool ok = true;
    for (size_t table = 0; table < 2; table++)
        for (size_t i = 0; ok && i < module->relocations[table].count; i++) {
            const ElfW(Rela) *relocation = &module->relocations[table].items[i];
            const ElfW(Sym) *symbol = &module->symbols[ELF64_R_SYM(relocation->r_info)];
            struct reference reference = {(uintptr_t *)(module->bias + relocation->r_offset), symbol, module->names,
                                          (uintptr_t)relocation->r_addend};
            bool is_named = symbol != module->symbols && (uintptr_t)reference.place % sizeof(uintptr_t) == 0;
            uintptr_t value = is_named ? decide(&reference, context) : 0;
            ok = !value || store(&writing, reference.place, value);
        }
    close_pages(&writing);
    return ok;
}

/* A function is always bound to the library's. An object that the loader has bound stays, as it may be the program's
 * copy relocation. */
static uintptr_t definition_in(const struct reference *reference, const void *context)
{
    const struct linkage *library = context;
    bool is_import = reference->symbol->st_shndx == SHN_UNDEF && ELF64_ST_BIND(reference->symbol->st_info) == STB_WEAK;
    const ElfW(Sym) *symbol = is_import ? linkage_symbol(library, name_of(reference)) : NULL;
    if (!symbol || (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC && *reference->place != reference->addend))
        return 0;
    return library->bias + symbol->st_value + reference->addend;
}

bool redirect_bind_adapter(const struct linkage *adapter, const struct linkage *library)
{
    return rebind(adapter, definition_in, library);
}

struct redirection {
    const struct linkage *library, *adapter;
    const struct mpi_entries *entries;
    bool ok;
};

/* MPI_Send and PMPI_Send share an address, so the name counts too. */
static uintptr_t wrapper_of(const struct reference *reference, const void *context)
{
    const struct redirection *redirection = context;
    if (!linkage_holds(redirection->library, *reference->place) ||
        ELF64_ST_TYPE(reference->symbol->st_info) == STT_OBJECT)
        return 0;
    /* Most references are to the library's other functions, whose symbols still point into it. */
    const ElfW(Sym) *symbol = linkage_symbol(redirection->library, name_of(reference));
    if (!symbol || linkage_holds(redirection->library, redirection->library->bias + symbol->st_value))
        return 0;
    const struct mpi_entries *entries = redirection->entries;
    for (const struct mpi_entry *entry = entries->items; entry < entries->items + entries->count; entry++)
        if ((uintptr_t)entry->original == *reference->place && !strcmp(entry->name, name_of(reference)))
            return (uintptr_t)entry->wrapper;
    return 0;
}

static int redirect_module(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct redirection *redirection = context;
    struct linkage module = linkage_read(info);
    if (module.start != redirection->adapter->start)
        redirection->ok = rebind(&module, wrapper_of, redirection);
    return !redirection->ok;
}

bool redirect_entries(const struct linkage *library, const struct mpi_entries *entries, const struct linkage *adapter)
{
    struct writing writing = {.module = library};
    struct redirection redirection = {library, adapter, entries, true};
    for (struct mpi_entry *entry = entries->items; redirection.ok && entry < entries->items + entries->count; entry++) {
        entry->hash = linkage_hash(entry->name);
        ElfW(Sym) *symbol = entry->original ? NULL : linkage_hashed_symbol(library, entry->name, entry->hash);
        if (symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC) {
            entry->original = (void *)(library->bias + symbol->st_value);
            redirection.ok = store(&writing, &symbol->st_value, (uintptr_t)entry->wrapper - library->bias);
        }
    }
    close_pages(&writing);
    if (redirection.ok)
        dl_iterate_phdr(redirect_module, &redirection);
    return redirection.ok;
}
