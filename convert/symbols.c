#include "convert/symbols.h"

#include "convert/binary.h"
#include "convert/cuda_code.h"
#include "convert/names.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <unistd.h>

enum { LONGEST_NAME = 4096 };

struct symbol_module {
    struct symbols *symbols;
    char *path, *problem;
    byte_array build_id;
    uint64_t size, modified;
    bool was_tried, is_stripped_by_user;
    struct binary *binary;
    struct map functions, sites, places; /* by offset */
    struct map lines;                    /* by a hash of file and line */
    enum module_role role;
    ARRAY(void *) owned;
};

void symbols_start(struct symbols *symbols, const struct filter *filter, const char *search_path)
{
    *symbols = (struct symbols){.filter = filter, .search = symbol_path_start(search_path)};
    array_extend(&symbols->matched_rules, filter_rule_count(filter));
}

static bool starts_with_any(const char *name, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (!strncmp(name, *prefixes, strlen(*prefixes)))
            return true;
    return false;
}

static enum module_role role_of(const char *path)
{
    static const char *const runtimes[] = {"libmpi.",     "libmpi_",     "libmpich",   "libmpifort",
                                           "libopen-pal", "libopen-rte", "mca_",       "linux-vdso",
                                           "libOpenCL.",  "libpocl",     "libnvidia-", NULL};
    static const char *const cuda[] = {"libcuda.", "libcudart.", "libcupti.", "libgomp-plugin-nvptx.", NULL};
    static const char *const openmp[] = {"libgomp", "libomp.", "libiomp5", NULL};
    static const char *const system[] = {"libc.so", "libc-", "libpthread", "ld-", NULL};
    const char *name = basename(path);
    return journal_is_recorder(name)                                     ? MODULE_RECORDER
           : starts_with_any(name, runtimes) || strstr(path, "/mpi4py/") ? MODULE_RUNTIME
           : starts_with_any(name, cuda)                                 ? MODULE_CUDA
           : starts_with_any(name, openmp)                               ? MODULE_OPENMP
           : starts_with_any(name, system)                               ? MODULE_SYSTEM
                                                                         : MODULE_PROGRAM;
}

struct symbol_module *symbols_module(struct symbols *symbols, const struct journal_record *record)
{
    static const struct journal_record unknown = {.blob = (const unsigned char *)"unknown", .blob_size = 7};
    if (!record || record->count < 4 || record->fields[3] > record->blob_size)
        record = &unknown;
    uint64_t identity[] = {record->fields[1], record->fields[2], hash_bytes(record->blob, record->blob_size)};
    uint32_t number = intern(&symbols->descriptions, identity, sizeof identity);
    if (number < symbols->modules.count)
        return symbols->modules.items[number];

    struct symbol_module *module = xcalloc(1, sizeof *module);
    size_t id_size = record->fields[3];
    module->symbols = symbols;
    module->size = record->fields[1];
    module->modified = record->fields[2];
    array_append(&module->build_id, record->blob, id_size);
    module->path = xformat("%.*s", (int)(record->blob_size - id_size), (const char *)record->blob + id_size);
    module->role = role_of(module->path);
    array_push(&symbols->modules, module);
    return module;
}

void symbols_free(struct symbols *symbols)
{
    ARRAY_EACH (each, &symbols->modules) {
        struct symbol_module *module = *each;
        ARRAY_EACH (block, &module->owned)
            free(*block);
        array_free(&module->owned);
        array_free(&module->build_id);
        map_free(&module->functions);
        map_free(&module->sites);
        map_free(&module->places);
        map_free(&module->lines);
        binary_close(module->binary);
        free(module->path);
        free(module->problem);
        free(module);
    }
    array_free(&symbols->modules);
    array_free(&symbols->matched_rules);
    symbol_path_free(&symbols->search);
    intern_free(&symbols->descriptions);
}

enum module_role module_role(const struct symbol_module *module)
{
    return module->role;
}

bool module_is_system_library(const struct symbol_module *module)
{
    static const char *const languages[] = {"libm.so",     "libm-",       "libmvec",   "libgcc_s.", "libstdc++.",
                                            "libgfortran", "libquadmath", "libc++.so", "libc++abi", NULL};
    return module_role(module) == MODULE_SYSTEM || starts_with_any(basename(module->path), languages);
}

const char *module_path(const struct symbol_module *module)
{
    return module->path;
}

const char *module_problem(const struct symbol_module *module)
{
    return module->problem;
}

static void set_problem(struct symbol_module *module, const char *cause, const char *wanted)
{
    if (!module->problem)
        module->problem = xformat("%s %s, so its functions are shown as addresses; EPK_SYMBOL_PATH can say where %s is",
                                  module->path, cause, wanted);
}

/* Distributions, Python's packages and NVIDIA strip what they ship, and few users will look for those names. */
static bool is_stripped_by_user(const struct symbol_module *module)
{
    static const char shipped[] = "@(/usr/lib*|/usr/?(s)bin/*|/lib*|/bin/*|*/@(site|dist)-packages/*|"
                                  "*/lib@(cu@(blas|fft|rand|solver|sparse|dnn|file)|nvrtc|nvJitLink|nccl)*.so*)";
    return module->binary && binary_detail(module->binary) == BINARY_STRIPPED &&
           fnmatch(shipped, module->path, FNM_EXTMATCH) != 0;
}

static void open_binary(struct symbol_module *module)
{
    if (module->was_tried || *module->path != '/')
        return;
    module->was_tried = true;
    struct binary_identity identity = {module->path, module->build_id.items, module->build_id.count, module->size,
                                       module->modified};
    module->binary = symbol_path_find(&module->symbols->search, &identity);
    module->is_stripped_by_user = is_stripped_by_user(module);
    if (!module->binary)
        set_problem(module, access(module->path, R_OK) == 0 ? "was rebuilt after the run" : "cannot be read",
                    "the measured file");
}

static void *own(struct symbol_module *module, void *block)
{
    array_push(&module->owned, block);
    return block;
}

static char *own_text(struct symbol_module *module, char *text)
{
    if (strlen(text) > LONGEST_NAME)
        memcpy(text + LONGEST_NAME - 3, "...", 4);
    return own(module, text);
}

static char *address_name(struct symbol_module *module, uint64_t offset)
{
    return own(module, xformat("%s+0x%" PRIx64, basename(module->path), offset));
}

static void describe(struct symbol_module *module, uint64_t offset, struct symbol_function *function)
{
    uint64_t start;
    const char *symbol = module->binary ? binary_symbol(module->binary, offset, &start) : NULL;
    function->file = "";
    bool is_hook_stub = symbol && (!strcmp(symbol, "epk_enter") || !strcmp(symbol, "__return__") ||
                                   !strncmp(symbol, "__cyg_profile_func_", strlen("__cyg_profile_func_")));
    if (!symbol || is_hook_stub) {
        function->name = function->symbol = address_name(module, offset);
        function->is_unnamed = true;
        function->is_hidden = is_hook_stub || (module->binary && binary_is_plt(module->binary, offset));
        if (!symbol && module->is_stripped_by_user)
            set_problem(module, "is stripped", "its debug file");
        return;
    }
    struct binary_declaration declaration = binary_declaration(module->binary, start);
    function->symbol = own_text(module, symbol_of_original(symbol));
    function->name = own_text(module, symbol_name(function->symbol));
    if (declaration.fortran_name && !strstr(function->name, "::"))
        function->name = declaration.fortran_name;
    if (declaration.file)
        function->file = own_text(module, declaration.file);
    function->line = declaration.line;
    function->is_hidden = function->is_outlined = symbol_is_outlined(symbol);
    /* A C++ thunk, to which Clang gives hooks. */
    function->is_hidden |= !strncmp(symbol, "_ZT", strlen("_ZT")) && symbol[3] && strchr("hvc", symbol[3]);
    function->is_hidden |= function->is_cuda =
        cuda_is_static_runtime(module->binary, offset) || cuda_is_glue(function->name, function->file);
}

static void apply_filter(struct symbol_module *module, struct symbol_function *function)
{
    char *signature = symbol_signature(function->symbol);
    function->is_hidden |= filter_excludes(
        module->symbols->filter, &(struct filter_subject){function->name, signature, function->symbol, function->file},
        module->symbols->matched_rules.items);
    free(signature);
}

const struct symbol_function *module_function(struct symbol_module *module, uint64_t offset)
{
    uint64_t *known = map_at(&module->functions, offset);
    if (!*known) {
        struct symbol_function *function = own(module, xcalloc(1, sizeof *function));
        open_binary(module);
        describe(module, offset, function);
        apply_filter(module, function);
        *known = (uintptr_t)function;
    }
    return (const struct symbol_function *)(uintptr_t)*known;
}

/* Takes the file. Equal lines have the same address. */
static const struct convert_site *line_of(struct symbol_module *module, char *file, uint32_t line)
{
    uint64_t *known = file && line ? map_at(&module->lines, hash_add(hash_bytes(file, strlen(file)), line)) : NULL;
    if (known && !*known) {
        struct convert_site *site = own(module, xmalloc(sizeof *site));
        *site = (struct convert_site){own_text(module, xstrdup(file)), line};
        *known = (uintptr_t)site;
    }
    free(file);
    return known ? (const struct convert_site *)(uintptr_t)*known : NULL;
}

static const struct symbol_function *inlined_function(struct symbol_module *module,
                                                      const struct binary_inlined *inlined)
{
    struct symbol_function *function = own(module, xcalloc(1, sizeof *function));
    function->symbol = own_text(module, xstrdup(inlined->symbol ? inlined->symbol : inlined->name));
    function->name = own_text(module, symbol_name(function->symbol));
    function->file = inlined->file ? own_text(module, xstrdup(inlined->file)) : "";
    function->line = inlined->line;
    function->call = line_of(module, inlined->call_file ? xstrdup(inlined->call_file) : NULL, inlined->call_line);
    function->is_cuda = cuda_is_glue(function->name, function->file);
    function->is_hidden = !*function->name || symbol_is_outlined(function->symbol) ||
                          binary_is_library_header(function->file) || function->is_cuda;
    apply_filter(module, function);
    return function;
}

/* Such as an array's operator[], or what a header gives to many functions: the line to change is the one that uses it.
 */
static bool is_helper(const struct binary_inlined *inlined)
{
    enum { LARGEST = 64, LEAST_CALLERS = 3 };
    return inlined->file && inlined->call_file && !cuda_is_glue(inlined->name, inlined->file) &&
           (binary_is_library_header(inlined->file) ||
            ((inlined->size <= LARGEST || inlined->callers >= LEAST_CALLERS) &&
             strcmp(inlined->file, inlined->call_file) != 0));
}

static const struct symbol_place *describe_place(struct symbol_module *module, uint64_t offset)
{
    binary_inlined_array chain = module->binary ? binary_inlined_at(module->binary, offset) : (binary_inlined_array){0};
    struct symbol_place *place = own(module, xcalloc(1, sizeof *place + chain.count * sizeof *place->inlined));
    for (place->count = chain.count; place->count && is_helper(&chain.items[place->count - 1]);)
        place->count--;
    for (size_t i = 0; i < place->count; i++)
        place->inlined[i] = inlined_function(module, &chain.items[i]);
    uint32_t line = place->count < chain.count ? chain.items[place->count].call_line : 0;
    char *file = line             ? xstrdup(chain.items[place->count].call_file)
                 : module->binary ? binary_line(module->binary, offset, &line)
                                  : NULL;
    place->line = line_of(module, file, line);
    ARRAY_EACH (inlined, &chain) {
        free(inlined->file);
        free(inlined->call_file);
    }
    array_free(&chain);
    return place;
}

const struct symbol_place *module_place(struct symbol_module *module, uint64_t offset)
{
    uint64_t *known = map_at(&module->places, offset);
    if (!*known) {
        open_binary(module);
        *known = (uintptr_t)describe_place(module, offset);
    }
    return (const struct symbol_place *)(uintptr_t)*known;
}

const struct convert_site *module_site(struct symbol_module *module, uint64_t return_offset)
{
    uint64_t *known = map_at(&module->sites, return_offset);
    if (!*known) {
        struct convert_site *site = own(module, xcalloc(1, sizeof *site));
        open_binary(module);
        char *file = module->binary ? binary_line(module->binary, return_offset - 1, &site->line) : NULL;
        site->file = file ? own_text(module, file) : address_name(module, return_offset);
        *known = (uintptr_t)site;
    }
    return (const struct convert_site *)(uintptr_t)*known;
}
