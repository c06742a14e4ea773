#include "convert/binary.h"

#include "common/files.h"
#include "common/hash.h"
#include "common/map.h"
#include "common/search.h"
#include "common/settings.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <glob.h>

/* A function's or a compilation unit's addresses. libdw's own searches are linear, or need a table that Clang omits. */
struct range {
    uint64_t start, end;
    const char *symbol;
    Dwarf_Die *unit;
};
typedef ARRAY(struct range) range_array;

struct binary {
    Dwfl *session;
    Dwfl_Module *module;
    range_array functions, units;
    struct map indexed_units;
    struct map declarations; /* by address: an index into `entries` */
    ARRAY(Dwarf_Die) entries;
    struct map inlinings, caller_counts; /* the pairs of function and caller that were seen; by function */
    Dwarf_Addr bias;
    bool has_local_symbols; /* as only a full symbol table has */
};

/* A search finds the last of several aliases, so the one with the fewest leading underscores, and then the shortest,
 * is sorted last. */
static int by_start(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    if (a->start != b->start || !a->symbol)
        return (a->start > b->start) - (a->start < b->start);
    int underscores = (int)strspn(b->symbol, "_") - (int)strspn(a->symbol, "_");
    int length = (int)strcspn(b->symbol, "@") - (int)strcspn(a->symbol, "@");
    return underscores ? underscores : length ? length : strcmp(b->symbol, a->symbol);
}

static const struct range *range_at(const range_array *ranges, uint64_t address)
{
    size_t low = FIRST_WHERE(i, 0, ranges->count, ranges->items[i].start > address);
    return low && address < ranges->items[low - 1].end ? &ranges->items[low - 1] : NULL;
}

static void index_functions(struct binary *binary)
{
    for (int i = 1, count = dwfl_module_getsymtab(binary->module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start;
        const char *name = dwfl_module_getsym_info(binary->module, i, &symbol, &start, NULL, NULL, NULL);
        binary->has_local_symbols |= name && *name && GELF_ST_BIND(symbol.st_info) == STB_LOCAL;
        if (name && *name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size && symbol.st_shndx != SHN_UNDEF)
            array_push(&binary->functions, (struct range){start, start + symbol.st_size, .symbol = name});
    }
    array_sort(&binary->functions, by_start);
}

static void index_units(struct binary *binary)
{
    for (Dwarf_Die *unit = NULL; (unit = dwfl_module_nextcu(binary->module, unit, &binary->bias));) {
        Dwarf_Addr base, start, end;
        for (ptrdiff_t at = 0; (at = dwarf_ranges(unit, at, &base, &start, &end)) > 0;)
            if (start && start < end) /* code that the linker dropped lies at 0 */
                array_push(&binary->units, (struct range){start + binary->bias, end + binary->bias, .unit = unit});
    }
    array_sort(&binary->units, by_start);
}

static bool has_build_id(struct binary *binary, const void *id, size_t size)
{
    const unsigned char *own;
    GElf_Addr address;
    return dwfl_module_build_id(binary->module, &own, &address) == (int)size && !memcmp(own, id, size);
}

/* Some distributions name their server in every login shell. That is not the user's wish, and on a node without a
 * network each search would wait for it. */
static bool system_presets_debuginfod(void)
{
    glob_t files;
    bool is_found = glob("/etc/debuginfod/*.urls", 0, NULL, &files) == 0;
    globfree(&files);
    return is_found;
}

struct binary *binary_open(const char *path, const void *build_id, size_t id_size)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    if (!setting_on_or(SETTING_DEBUGINFOD, !system_presets_debuginfod()))
        unsetenv("DEBUGINFOD_URLS");
    struct binary *binary = xcalloc(1, sizeof *binary);
    binary->session = dwfl_begin(&callbacks);
    binary->module = binary->session ? dwfl_report_elf(binary->session, path, path, -1, 0, true) : NULL;
    if (!binary->module || (id_size && !has_build_id(binary, build_id, id_size))) {
        binary_close(binary);
        return NULL;
    }
    dwfl_report_end(binary->session, NULL, NULL);
    index_functions(binary);
    index_units(binary);
    return binary;
}

void binary_close(struct binary *binary)
{
    if (!binary)
        return;
    dwfl_end(binary->session);
    array_free(&binary->functions);
    array_free(&binary->units);
    array_free(&binary->entries);
    map_free(&binary->indexed_units);
    map_free(&binary->declarations);
    map_free(&binary->inlinings);
    map_free(&binary->caller_counts);
    free(binary);
}

enum binary_detail binary_detail(const struct binary *binary)
{
    if (binary->units.count)
        return BINARY_LINES;
    return binary->has_local_symbols ? BINARY_SYMBOLS : BINARY_STRIPPED;
}

const char *binary_symbol(struct binary *binary, uint64_t address, uint64_t *start)
{
    const struct range *function = range_at(&binary->functions, address);
    *start = function ? function->start : 0;
    return function ? function->symbol : NULL;
}

const char *binary_symbol_beside(const struct binary *binary, uint64_t address, int distance)
{
    const struct range *function = range_at(&binary->functions, address);
    size_t index = function ? (size_t)(function - binary->functions.items + distance) : SIZE_MAX;
    return index < binary->functions.count ? binary->functions.items[index].symbol : NULL;
}

bool binary_is_plt(struct binary *binary, uint64_t address)
{
    GElf_Addr bias;
    size_t names;
    Elf *elf = dwfl_module_getelf(binary->module, &bias);
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (name && !strncmp(name, ".plt", strlen(".plt")) && address - bias - header.sh_addr < header.sh_size)
            return true;
    }
    return false;
}

static char *full_path(Dwarf_Die *unit, const char *file)
{
    Dwarf_Attribute attribute;
    const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    while (!strncmp(file, "./", 2))
        file += 2;
    return *file == '/' || !directory || *directory != '/' ? xstrdup(file) : path_join(directory, file);
}

/* Only what follows the last directory of headers tells, as a user's project may lie in a folder such as c++. */
bool binary_is_library_header(const char *file)
{
    static const char *const marks[] = {"/bits/", "/c++/", "/thrust/", "/cub/", "/cccl/", "intrin.h"};
    const char *header = NULL;
    for (const char *at = file; (at = strstr(at, "/include/")); at++)
        header = at;
    for (size_t i = 0; header && i < LENGTH(marks); i++)
        if (strstr(header, marks[i]))
            return true;
    return !strncmp(file, "/rustc/", strlen("/rustc/"));
}

/* The same for all copies of a function. */
static uintptr_t identity_of(Dwarf_Die *scope)
{
    Dwarf_Attribute attribute;
    Dwarf_Die origin;
    return (uintptr_t)(dwarf_formref_die(dwarf_attr(scope, DW_AT_abstract_origin, &attribute), &origin) ? origin.addr
                                                                                                        : scope->addr);
}

static void count_callers(struct binary *binary, Dwarf_Die *parent, uintptr_t caller)
{
    Dwarf_Die scope;
    for (bool has_scope = dwarf_child(parent, &scope) == 0; has_scope;
         has_scope = dwarf_siblingof(&scope, &scope) == 0) {
        int tag = dwarf_tag(&scope);
        uintptr_t function = tag == DW_TAG_inlined_subroutine ? identity_of(&scope) : 0;
        if (function && !(*map_at(&binary->inlinings, hash_add(hash_add(0, function), caller)))++)
            ++*map_at(&binary->caller_counts, function);
        if (function || tag == DW_TAG_lexical_block)
            count_callers(binary, &scope, function ? function : caller);
    }
}

static int index_declaration(Dwarf_Die *function, void *data)
{
    struct binary *binary = data;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &start, &end)) > 0;) {
        *map_at(&binary->declarations, start + binary->bias) = binary->entries.count;
        array_push(&binary->entries, *function);
    }
    count_callers(binary, function, identity_of(function));
    return DWARF_CB_OK;
}

static bool is_fortran(int language)
{
    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 || language == DW_LANG_Fortran95 ||
           language == DW_LANG_Fortran03 || language == DW_LANG_Fortran08;
}

/* The debug information of the function that starts there, or NULL. It moves with the next call. */
static Dwarf_Die *function_entry(struct binary *binary, Dwarf_Die *unit, uint64_t start)
{
    if (!(*map_at(&binary->indexed_units, (uintptr_t)unit))++)
        dwarf_getfuncs(unit, index_declaration, binary, 0);
    const uint64_t *index = map_find(&binary->declarations, start);
    return index ? &binary->entries.items[*index] : NULL;
}

static uint64_t code_size(Dwarf_Die *scope)
{
    Dwarf_Addr base, start, end, size = 0;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(scope, at, &base, &start, &end)) > 0;)
        size += end - start;
    return size;
}

static struct binary_inlined describe_inlined(struct binary *binary, Dwarf_Die *unit, Dwarf_Die *scope)
{
    Dwarf_Attribute attribute;
    Dwarf_Files *files;
    Dwarf_Word call_file, call_line = 0;
    int line = 0;
    const char *name = dwarf_diename(scope), *file = dwarf_decl_file(scope), *caller = NULL;
    dwarf_decl_line(scope, &line);
    if (dwarf_formudata(dwarf_attr(scope, DW_AT_call_file, &attribute), &call_file) == 0 &&
        dwarf_formudata(dwarf_attr(scope, DW_AT_call_line, &attribute), &call_line) == 0 &&
        dwarf_getsrcfiles(unit, &files, NULL) == 0)
        caller = dwarf_filesrc(files, call_file, NULL, NULL);
    return (struct binary_inlined){name ? name : "",
                                   dwarf_formstring(dwarf_attr_integrate(scope, DW_AT_linkage_name, &attribute)),
                                   file ? full_path(unit, file) : NULL,
                                   caller ? full_path(unit, caller) : NULL,
                                   (uint32_t)line,
                                   (uint32_t)call_line,
                                   code_size(scope),
                                   (uint32_t)*map_at(&binary->caller_counts, identity_of(scope))};
}

/* dwarf_getscopes would search the whole unit for each address. */
binary_inlined_array binary_inlined_at(struct binary *binary, uint64_t address)
{
    binary_inlined_array chain = {0};
    const struct range *range = range_at(&binary->units, address), *function = range_at(&binary->functions, address);
    Dwarf_Die *entry = range && function ? function_entry(binary, range->unit, function->start) : NULL, scope;
    for (bool has_scope = entry && dwarf_child(entry, &scope) == 0; has_scope;) {
        int tag = dwarf_tag(&scope);
        bool holds = (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
                     dwarf_haspc(&scope, address - binary->bias) == 1;
        if (holds && tag == DW_TAG_inlined_subroutine)
            array_push(&chain, describe_inlined(binary, range->unit, &scope));
        has_scope = (holds ? dwarf_child : dwarf_siblingof)(&scope, &scope) == 0;
    }
    return chain;
}

/* Fortified I/O and std::mutex are inlined from a library's headers; the line that matters is the one that used them.
 */
char *binary_line(struct binary *binary, uint64_t address, uint32_t *line)
{
    const struct range *range = range_at(&binary->units, address);
    Dwarf_Line *row = range ? dwarf_getsrc_die(range->unit, address - binary->bias) : NULL;
    const char *source = row ? dwarf_linesrc(row, NULL, NULL) : NULL;
    int number;
    if (!source || dwarf_lineno(row, &number) != 0 || number <= 0)
        return NULL;
    *line = (uint32_t)number;
    char *file = full_path(range->unit, source);
    binary_inlined_array chain = {0};
    if (binary_is_library_header(file))
        chain = binary_inlined_at(binary, address);
    while (chain.count) {
        struct binary_inlined *inlined = &chain.items[--chain.count];
        if (inlined->call_file && binary_is_library_header(file)) {
            free(file);
            file = xstrdup(inlined->call_file);
            *line = inlined->call_line;
        }
        free(inlined->file);
        free(inlined->call_file);
    }
    array_free(&chain);
    return file;
}

struct binary_declaration binary_declaration(struct binary *binary, uint64_t start)
{
    struct binary_declaration declaration = {0};
    const struct range *range = range_at(&binary->units, start);
    if (!range)
        return declaration;
    Dwarf_Die *entry = function_entry(binary, range->unit, start);
    const char *file = entry ? dwarf_decl_file(entry) : NULL;
    int line;
    if (file && dwarf_decl_line(entry, &line) == 0)
        declaration = (struct binary_declaration){.file = full_path(range->unit, file), .line = (uint32_t)line};
    else
        declaration.file = binary_line(binary, start, &declaration.line);
    if (entry && is_fortran(dwarf_srclang(range->unit)))
        declaration.fortran_name = dwarf_diename(entry);
    return declaration;
}
