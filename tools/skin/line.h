/* line.h - what a compiler's command line asks for, response files included. */
#ifndef TOOLS_SKIN_LINE_H
#define TOOLS_SKIN_LINE_H
#include "common/array.h"

#include <stdbool.h>

/* The last one that runs. The value counts the stages, so they compare. */
enum stage { STAGE_QUERY = 0, STAGE_PREPROCESS = 1, STAGE_COMPILE = 2, STAGE_LINK = 3 };

struct line {
    string_array compiler;    /* with ccache and the like in front */
    string_array arguments;   /* as typed */
    string_array expanded;    /* with the response files read */
    ARRAY(size_t) sources;    /* indexes into `expanded` */
    string_array runtimes;    /* the OpenMP libraries that the line names */
    size_t first_runtime;     /* the argument that our libraries must precede; else the count */
    const char *backend;      /* an MPI wrapper's choice of compiler, such as -cc=clang, or NULL */
    const char *foreign_mode; /* an option such as -m32, whose code cannot load the recorder, or NULL */
    enum stage stage;
    bool defeats_patching; /* GCC would write the entry hook as something other than a plain call */
    /* Devices have no sleds, XRay's runtime would take them, and their table keeps a linker from dropping functions. */
    bool defeats_sleds;
    bool is_cxx, is_static, is_probe, has_debug_option, uses_mpi, uses_openmp, uses_pthreads;
};

/* `words` starts with the compiler, and is not empty. */
struct line line_read(const string_array *words);
#endif
