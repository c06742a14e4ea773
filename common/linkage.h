/* linkage.h - the dynamic symbols and relocations of a loaded ELF module, read where the loader has put them.
 * Nothing here allocates, or waits for a dlopen that is running constructors. */
#ifndef COMMON_LINKAGE_H
#define COMMON_LINKAGE_H
#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct linkage {
    const char *path;   /* empty for the program */
    const char *soname; /* empty if it has none */
    uintptr_t bias, start, end;
    const ElfW(Phdr) * segments;
    size_t segment_count;
    ElfW(Sym) * symbols;
    const char *names;
    const ElfW(Half) * versions;
    const uint32_t *gnu_hash, *classic_hash;
    struct {
        const ElfW(Rela) * items;
        size_t count;
    } relocations[2]; /* of data, and of calls; without those that are known to name no symbol */
};

struct linkage linkage_read(const struct dl_phdr_info *module);
struct linkage linkage_read_segments(const struct dl_phdr_info *module); /* without symbols and relocations */
bool linkage_at(const void *address, struct linkage *module);            /* false if no module has it */

static inline bool linkage_holds(const struct linkage *module, uintptr_t address)
{
    return address - module->start < module->end - module->start;
}

/* For a name that is sought in many modules. */
uint32_t linkage_hash(const char *name);
ElfW(Sym) * linkage_hashed_symbol(const struct linkage *module, const char *name, uint32_t hash);

/* The module's own definition, in the version that a program linked today would get; or NULL. */
static inline ElfW(Sym) * linkage_symbol(const struct linkage *module, const char *name)
{
    return linkage_hashed_symbol(module, name, linkage_hash(name));
}

/* Takes what dlsym(RTLD_NEXT) found. Before glibc 2.36 that is the name's oldest version; this gives the present one
 * of the same module. Accepts NULL. */
void *linkage_present_version(void *function, const char *name);
#endif
