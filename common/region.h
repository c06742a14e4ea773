/* region.h - what a region is: its programming model, its role, and whether it lies in a system library.
 *
 * The recorder writes down OTF2's paradigm and role, and the converter whether a function is a system library's. The
 * finer kind follows from those and the name, here alone, by the table in calls.def. Where another producer has left
 * out the paradigm, pearl/load/regions.c first fills it in. */
#ifndef COMMON_REGION_H
#define COMMON_REGION_H
#include <otf2/OTF2_Definitions.h>
#include <stdbool.h>
#include <stdint.h>

/* Whose code a function is. Traces and reports hold it as the region's description. */
enum region_origin {
    ORIGIN_UNKNOWN,
    ORIGIN_PROGRAM,
    ORIGIN_SYSTEM_LIBRARY, /* the C library, or the runtime of a language */
    ORIGIN_LIBRARY,        /* any other shared library that was not built with skin */
};

const char *region_origin_words(enum region_origin origin);
enum region_origin region_origin_of(const char *description); /* accepts NULL */

/* The canonical name of an OpenMP construct is its name, these words, and the function that holds it. */
#define REGION_IN_FUNCTION " in "
/* Whether a function of a system library gets or returns memory. */
bool region_is_allocator(const char *name, enum region_origin origin);

/* Parts of a region's own time. A trace gives their nanoseconds as attributes of its Leave, or of ProgramEnd. */
enum time_part { TIME_BLOCKED, TIME_IN_KERNEL, TIME_IN_OPENMP, TIME_OF_RECORDING, TIME_PARTS };
#define TIME_PART_ATTRIBUTES "tarry:blocked", "tarry:kernel", "tarry:openmp_runtime", "tarry:recording"

enum model {
    MODEL_NONE,
    MODEL_MEASUREMENT,
    MODEL_MPI,
    MODEL_SHMEM,
    MODEL_OPENMP,
    MODEL_PTHREAD,
    MODEL_IO,
    MODEL_OPENACC,
    MODEL_OPENCL,
    MODEL_CUDA,
    MODEL_DEVICE, /* what runs on one */
};

enum region_kind {
#define KIND(id, model) REGION_##id,
#include "common/region_kinds.def"
#undef KIND
    REGION_KIND_COUNT
};

struct region_properties {
    OTF2_Paradigm paradigm;
    OTF2_RegionRole role;
    uint8_t origin;
    /* From region_classify() */
    uint8_t kind;
    bool is_api_call; /* its file is a label such as "MPI", not a source file */
};

/* Completes what a producer has written down. */
struct region_properties region_classify(const char *name, const char *file, struct region_properties given);

enum send_mode { SEND_STANDARD, SEND_SYNCHRONOUS, SEND_BUFFERED };

struct known_call {
    const char *names;
    enum region_kind kind;
    OTF2_RegionRole role;
    enum send_mode send_mode;
    bool completes_any; /* one of its requests is enough */
};

/* The row of calls.def, or one for an ordinary MPI call. */
const struct known_call *call_named(const char *name);

static inline enum model region_model(enum region_kind kind)
{
    static const uint8_t models[] = {
#define KIND(id, model) [REGION_##id] = MODEL_##model,
#include "common/region_kinds.def"
#undef KIND
    };
    return models[kind];
}

static inline bool region_is_mpi(enum region_kind kind)
{
    return region_model(kind) == MODEL_MPI;
}

/* MPI, or a model beside it whose calls link ranks as MPI's do. */
static inline bool model_communicates(enum model model)
{
    return model == MODEL_MPI || model == MODEL_SHMEM;
}

static inline bool region_communicates(enum region_kind kind)
{
    return model_communicates(region_model(kind));
}

static inline bool region_is_start_or_end(enum region_kind kind)
{
    return kind == REGION_MPI_INIT || kind == REGION_MPI_FINALIZE;
}

static inline bool region_calls_device(enum region_kind kind)
{
    return kind == REGION_OPENCL || kind == REGION_CUDA;
}

/* What CUPTI adds to a graph's launch for each node, as measured on an H100. It does so in the driver, where samples
 * cannot tell it from the program's own time. */
enum { CUDA_GRAPH_NODE_NS = 800 };

/* The time of the program's code inside such a call is the call's, as it may be waiting. */
static inline bool region_owns_callbacks(enum region_kind kind)
{
    return region_communicates(kind) || region_calls_device(kind);
}

static inline bool region_is_device_transfer(enum region_kind kind)
{
    return kind == REGION_DEVICE_COPY || kind == REGION_DEVICE_COMMUNICATION;
}

/* A call that never blocks, and may find nothing. */
static inline bool region_is_poll(enum region_kind kind)
{
    return kind == REGION_MPI_TEST || kind == REGION_MPI_REQUEST_STATUS || kind == REGION_SHMEM_TEST;
}

/* It moves nothing itself, but sees what others have started through. */
static inline bool region_completes(enum region_kind kind)
{
    return kind == REGION_MPI_WAIT_ONE || kind == REGION_MPI_WAIT_MANY || kind == REGION_SHMEM_WAIT ||
           region_is_poll(kind);
}

static inline bool region_is_mpi_poll(enum region_kind kind)
{
    return region_is_mpi(kind) && region_is_poll(kind);
}

/* Whether a thread that never gets out of the region is waiting for another. */
static inline bool region_can_wait(struct region_properties region)
{
    switch (region.kind) {
    case REGION_OMP_CRITICAL:
    case REGION_OMP_ORDERED: /* their bodies are of the same kind */
        return region.role != OTF2_REGION_ROLE_CRITICAL_SBLOCK && region.role != OTF2_REGION_ROLE_ORDERED_SBLOCK;
    case REGION_OMP_BARRIER:
    case REGION_OMP_IMPLICIT_BARRIER:
    case REGION_OMP_TASKWAIT:
    case REGION_OMP_LOCK:
    case REGION_PTHREAD_JOIN:
    case REGION_PTHREAD_MUTEX:
    case REGION_PTHREAD_CONDITION:
    case REGION_PTHREAD_BARRIER:
        return true;
    default:
        return region_communicates(region.kind) && region.kind != REGION_MPI_FILE_READ &&
               region.kind != REGION_MPI_FILE_WRITE;
    }
}

static inline bool model_is_threading(enum model model)
{
    return model == MODEL_OPENMP || model == MODEL_PTHREAD;
}
#endif
