/* symbols.h - resolves addresses to function names and source lines, applies the filter, and caches the answers.
 *
 * A module here is an executable or a shared library that a measured process had loaded. Its file is opened at its
 * first use, once for all processes of a rank of scout. All results live until symbols_free. */
#ifndef CONVERT_SYMBOLS_H
#define CONVERT_SYMBOLS_H
#include "common/filter.h"
#include "convert/module.h"
#include "convert/symbol_path.h"

struct symbols {
    struct intern descriptions;
    ARRAY(struct symbol_module *) modules;
    const struct filter *filter;
    byte_array matched_rules; /* by the filter's rule */
    struct symbol_path search;
};

enum module_role {
    MODULE_PROGRAM,
    MODULE_SYSTEM, /* the C library: it also starts programs and threads */
    /* The frames of these are not shown. */
    MODULE_RECORDER,
    MODULE_RUNTIME, /* MPI's, a device's, or the kernel's clock */
    MODULE_OPENMP,
    MODULE_CUDA,
};

struct symbol_function {
    const char *name, *symbol, *file;
    uint32_t line;
    bool is_hidden; /* filtered, a stub of the linker's, or the body of an OpenMP construct */
    bool is_outlined, is_unnamed;
    bool is_cuda;                    /* see cuda_code.h; it is hidden too */
    const struct convert_site *call; /* of an inlined one; or NULL */
};

/* What an instruction belongs to beside its function. */
struct symbol_place {
    const struct convert_site *line; /* in the innermost of these functions; or NULL */
    size_t count;
    const struct symbol_function *inlined[]; /* outermost first */
};

/* `filter` may be NULL. */
void symbols_start(struct symbols *symbols, const struct filter *filter, const char *search_path);
/* From a JOURNAL_MODULE record; NULL for an address outside every module gives one that knows no names. */
struct symbol_module *symbols_module(struct symbols *symbols, const struct journal_record *record);
void symbols_free(struct symbols *symbols);

enum module_role module_role(const struct symbol_module *module);
bool module_is_system_library(const struct symbol_module *module); /* the C library, or the runtime of a language */
const char *module_path(const struct symbol_module *module);
const char *module_problem(const struct symbol_module *module); /* why names that were asked for are missing, or NULL */
const struct symbol_function *module_function(struct symbol_module *module, uint64_t offset);
const struct symbol_place *module_place(struct symbol_module *module, uint64_t offset);
const struct convert_site *module_site(struct symbol_module *module, uint64_t return_offset);
#endif
