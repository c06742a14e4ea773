#include "convert/registry.h"

const struct convert_module *const convert_modules[CONVERT_MODULES] = {
    [CONVERT_MPI] = &convert_mpi, [CONVERT_THREADS] = &convert_threads, [CONVERT_EXTRAS] = &convert_extras};

/* At the end of a journal, MPI's module must see the open regions before that of the threads closes them. */
const struct convert_module *const convert_call_order[CONVERT_MODULES - 1] = {&convert_mpi, &convert_threads,
                                                                              &convert_extras};
