/* Turns addresses into (module, offset), and records each module's path and build id, so that the converter can find
 * the file and check that it is the same. */
#include "epik/core/core.h"

#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/stat.h>

enum { MOST_MODULES = 8192, MOST_BUILD_ID = 64 };

static struct defined_module {
    uint64_t identity;
    uintptr_t start;  /* where it was last found, */
    unsigned changes; /* at this count of modules_changes; both only under the lock */
    uint16_t number;
} defined[MOST_MODULES];
static _Atomic unsigned module_count;
static atomic_flag numbering = ATOMIC_FLAG_INIT;

static const ElfW(Phdr) * segments_of(const struct module_span *span, size_t *count)
{
    if (!*span->name) {
        *count = getauxval(AT_PHNUM);
        return (const ElfW(Phdr) *)getauxval(AT_PHDR);
    }
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)span->start;
    *count = memcmp(header->e_ident, ELFMAG, SELFMAG) ? 0 : header->e_phnum;
    return (const ElfW(Phdr) *)(span->start + header->e_phoff);
}

static size_t copy_build_id(const struct module_span *span, char *id)
{
    size_t count;
    for (const ElfW(Phdr) *segment = segments_of(span, &count); count--; segment++) {
        if (segment->p_type != PT_NOTE || segment->p_align > 4)
            continue;
        const char *at = (const char *)(span->bias + segment->p_vaddr), *end = at + segment->p_memsz;
        while (at + sizeof(ElfW(Nhdr)) <= end) {
            const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)at;
            const char *contents = (const char *)(note + 1) + (note->n_namesz + 3) / 4 * 4;
            if (note->n_type == NT_GNU_BUILD_ID && note->n_descsz <= MOST_BUILD_ID &&
                !memcmp(note + 1, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU))
                return (size_t)((char *)mempcpy(id, contents, note->n_descsz) - id);
            at = contents + (note->n_descsz + 3) / 4 * 4;
        }
    }
    return 0;
}

/* The loader's name may be relative to a directory that the program has left, so ask the kernel what is mapped. */
static void copy_mapped_path(uintptr_t address, char *path)
{
    enum { LARGEST_MAPS = 1 << 24 };
    static const char deleted[] = " (deleted)";
    char *maps = epk_allocate(LARGEST_MAPS);
    size_t size;
    bool is_read = maps && system_read_text("/proc/self/maps", maps, LARGEST_MAPS, &size);
    for (char *line = maps, *end; is_read && (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        uintptr_t start = strtoull(line, &line, 16);
        if (address < start || address >= strtoull(line + 1, NULL, 16) || !(line = strchr(line, '/')))
            continue;
        if (end - line > (ptrdiff_t)strlen(deleted) && !strcmp(end - strlen(deleted), deleted))
            *(end - strlen(deleted)) = '\0';
        snprintf(path, PATH_MAX, "%s", line);
    }
    epk_release(maps, LARGEST_MAPS);
}

static uint64_t identity_of(const struct module_span *span, const char *id, size_t id_size)
{
    return hash_add(hash_bytes(span->name, strlen(span->name)), hash_bytes(id, id_size));
}

static struct defined_module *find_defined(uint64_t identity)
{
    for (struct defined_module *module = defined, *end = defined + module_count; module < end; module++)
        if (module->identity == identity)
            return module;
    return NULL;
}

static unsigned module_number(const struct module_span *span)
{
    static char description[MOST_BUILD_ID + PATH_MAX];
    unsigned changes = modules_changes;
    for (unsigned i = 0; i < module_count; i++)
        if (defined[i].start == span->start && defined[i].changes == changes)
            return defined[i].number;
    size_t id_size = copy_build_id(span, description);
    uint64_t identity = identity_of(span, description, id_size);
    struct defined_module *earlier = find_defined(identity);
    if (earlier) {
        earlier->start = span->start;
        earlier->changes = changes;
        return earlier->number;
    }
    uint32_t number = module_count < MOST_MODULES ? ++rank_page->state.modules : 0;
    if (!number || number > UINT16_MAX)
        return 0;
    char *path = description + id_size;
    snprintf(path, PATH_MAX, "%s", span->name);
    if (*path != '/')
        copy_mapped_path(span->start, path);
    struct stat file = {0};
    stat(path, &file);
    epk_define(JOURNAL_MODULE, EPK_FIELDS(number, (uint64_t)file.st_size, (uint64_t)file.st_mtime, id_size),
               description, id_size + strlen(path));
    defined[module_count].identity = identity;
    defined[module_count].number = (uint16_t)number;
    module_count++; /* last, as another thread may fork or read without the lock */
    return number;
}

const char *epk_module_path(const void *address)
{
    struct module_span span;
    return module_find((uintptr_t)address, &span) ? span.name : NULL;
}

struct journal_frame module_address(uintptr_t address)
{
    KEEP_ERRNO;
    struct module_span span;
    if (!epk_recording || !module_find(address, &span))
        return (struct journal_frame){.offset = address};
    system_lock(&numbering);
    unsigned number = module_number(&span);
    system_unlock(&numbering);
    return (struct journal_frame){.offset = address - span.bias, .module = number};
}

bool module_known_address(uintptr_t address, struct journal_frame *frame)
{
    char id[MOST_BUILD_ID];
    struct module_span span;
    if (!module_find(address, &span))
        return false;
    const struct defined_module *module = find_defined(identity_of(&span, id, copy_build_id(&span, id)));
    if (module)
        *frame = (struct journal_frame){.offset = address - span.bias, .module = module->number};
    return module;
}

void module_note_use(const void *address, enum journal_module_use use)
{
    epk_define(JOURNAL_MODULE_USE, EPK_FIELDS(module_address((uintptr_t)address).module, use), NULL, 0);
}
