#include "common/region.h"

#include "common/memory.h"

#include <fnmatch.h>
#include <string.h>

static const struct known_call calls[] = {
#define CALLS(names, otf2_role, ...) {names, .role = OTF2_REGION_ROLE_##otf2_role, .kind = REGION_##__VA_ARGS__},
#include "common/calls.def"
#undef CALLS
};

static const char *const origins[] = {[ORIGIN_UNKNOWN] = "",
                                      [ORIGIN_PROGRAM] = "program",
                                      [ORIGIN_SYSTEM_LIBRARY] = "system library",
                                      [ORIGIN_LIBRARY] = "library"};

const char *region_origin_words(enum region_origin origin)
{
    return origins[origin];
}

enum region_origin region_origin_of(const char *description)
{
    for (size_t i = 0; description && i < LENGTH(origins); i++)
        if (strcmp(description, origins[i]) == 0)
            return i;
    return ORIGIN_UNKNOWN;
}

static bool has_word(const char *words, const char *word, size_t length)
{
    for (size_t size; (size = strcspn(words, " ")); words += size + (words[size] == ' '))
        if (size == length && strncasecmp(words, word, length) == 0)
            return true;
    return false;
}

static bool matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

const struct known_call *call_named(const char *name)
{
    static const struct known_call ordinary = {"", REGION_MPI_OTHER, .role = OTF2_REGION_ROLE_FUNCTION};
    size_t length = strlen(name) - (matches("*_c", name) ? strlen("_c") : 0);
    for (size_t i = 0; i < LENGTH(calls); i++)
        if (has_word(calls[i].names, name, length))
            return &calls[i];
    return &ordinary;
}

static enum region_kind kind_of_call(const char *name, enum region_kind otherwise)
{
    enum region_kind kind = call_named(name)->kind;
    return region_model(kind) == region_model(otherwise) ? kind : otherwise;
}

/* Some producers give a construct only its name. */
static enum region_kind openmp_kind(const char *name, OTF2_RegionRole role)
{
    if (role == OTF2_REGION_ROLE_PARALLEL || matches("!$omp parallel?( @*)", name))
        return REGION_OMP_PARALLEL;
    if (role == OTF2_REGION_ROLE_IMPLICIT_BARRIER || matches("!$omp i?(mplicit )barrier*", name))
        return REGION_OMP_IMPLICIT_BARRIER;
    if (role == OTF2_REGION_ROLE_BARRIER || matches("!$omp barrier*", name))
        return REGION_OMP_BARRIER;
    if (role == OTF2_REGION_ROLE_CRITICAL || role == OTF2_REGION_ROLE_CRITICAL_SBLOCK ||
        role == OTF2_REGION_ROLE_ATOMIC)
        return REGION_OMP_CRITICAL;
    if (role == OTF2_REGION_ROLE_ORDERED)
        return REGION_OMP_ORDERED;
    return role == OTF2_REGION_ROLE_TASK_WAIT ? REGION_OMP_TASKWAIT : kind_of_call(name, REGION_OMP_OTHER);
}

/* The names hold types and sizes. The start and the end are MPI's: they have the same part in a run, and make MPI's. */
static enum region_kind shmem_kind(const char *name)
{
    static const struct {
        const char *names;
        enum region_kind kind;
    } kinds[] = {{"@(shmem_init?(_thread)|start_pes)", REGION_MPI_INIT},
                 {"shmem_finalize", REGION_MPI_FINALIZE},
                 {"*_@(barrier|sync)?(_all)", REGION_SHMEM_BARRIER},
                 {"*@(_broadcast|collect|_alltoall|_to_all|_reduce|alloc|align|free)*", REGION_SHMEM_COLLECTIVE},
                 {"*_wait*", REGION_SHMEM_WAIT},
                 {"*_test*", REGION_SHMEM_TEST},
                 {"*_lock", REGION_SHMEM_LOCK}};
    for (size_t i = 0; i < LENGTH(kinds); i++)
        if (matches(kinds[i].names, name))
            return kinds[i].kind;
    return REGION_SHMEM_TRANSFER;
}

/* Producers label what runs on a device by its file. The oldest reports have no paradigm beside that. */
static enum region_kind labelled_device_kind(const char *file)
{
    static const struct {
        const char *label;
        enum region_kind kind;
    } labels[] = {{"KERNEL", REGION_DEVICE_KERNEL},
                  {"COPY", REGION_DEVICE_COPY},
                  {"COMMUNICATION", REGION_DEVICE_COMMUNICATION},
                  {"IDLE", REGION_DEVICE_IDLE},
                  {"FLUSH", REGION_OVERHEAD}};
    for (size_t i = 0; fnmatch("@(CUDA|OPENCL|HIP|DEVICE)_*", file, FNM_EXTMATCH) == 0 && i < LENGTH(labels); i++)
        if (strcmp(strchr(file, '_') + 1, labels[i].label) == 0)
            return labels[i].kind;
    return REGION_USER_CODE;
}

/* Newer versions of OTF2 have a role for kernels. */
static enum region_kind device_kind(const char *name, OTF2_RegionRole role, enum region_kind call)
{
    if (role == OTF2_REGION_ROLE_FUNCTION || role == OTF2_REGION_ROLE_UNKNOWN ||
        role > OTF2_REGION_ROLE_FILE_IO_METADATA)
        return REGION_DEVICE_KERNEL;
    if (strcmp(name, "BUFFER FLUSH") == 0)
        return REGION_OVERHEAD;
    return role == OTF2_REGION_ROLE_CODE ? REGION_USER_CODE : call;
}

static enum region_kind kind_of(const char *name, const char *file, struct region_properties given)
{
    if (given.role == OTF2_REGION_ROLE_ARTIFICIAL && strcmp(name, "MEASUREMENT OFF") == 0)
        return REGION_PAUSE;
    if (given.role == OTF2_REGION_ROLE_ARTIFICIAL && (strcmp(name, "TASKS") == 0 || strcmp(name, "THREADS") == 0))
        return REGION_THREAD_ROOT;
    if (strcmp(file, "POSIX") == 0)
        return REGION_FILE_IO;
    if (labelled_device_kind(file) != REGION_USER_CODE)
        return labelled_device_kind(file);
    switch (given.paradigm) {
    case OTF2_PARADIGM_MEASUREMENT_SYSTEM:
        return strcmp(name, "TRACE BUFFER FLUSH") == 0 || strcmp(name, "TRACING") == 0 ? REGION_OVERHEAD
                                                                                       : REGION_USER_CODE;
    case OTF2_PARADIGM_MPI: /* PARALLEL is Score-P's stand-in for a program without instrumented functions */
        return strcmp(name, "PARALLEL") == 0 ? REGION_USER_CODE : kind_of_call(name, REGION_MPI_OTHER);
    case OTF2_PARADIGM_SHMEM:
        return strcmp(name, "PARALLEL") == 0 ? REGION_USER_CODE : shmem_kind(name);
    case OTF2_PARADIGM_OPENMP:
        return openmp_kind(name, given.role);
    case OTF2_PARADIGM_PTHREAD:
        return kind_of_call(name, REGION_PTHREAD_OTHER);
    case OTF2_PARADIGM_OPENACC:
        return REGION_OPENACC;
    case OTF2_PARADIGM_OPENCL:
        return device_kind(name, given.role, REGION_OPENCL);
    case OTF2_PARADIGM_CUDA:
    case OTF2_PARADIGM_HIP:
        return device_kind(name, given.role, REGION_CUDA);
    default:
        return REGION_USER_CODE;
    }
}

/* Where the producer does not say: the functions of C and POSIX in which programs spend time, and bare addresses. */
static bool has_system_name(const char *name)
{
    static const char *const patterns[] = {
        "@(_*|lib[cm].so*|@(pthread|sem|sched|clock|posix)_*)",
        "@(mem@(?(p)cpy|move|set|cmp|?(r)chr|mem)|st[rp]?(n)@(len|?(case)cmp|cpy|cat|dup))",
        "str@(?(r)chr?(nul)|str|?(c)spn|pbrk|tok?(_r)|coll|ftime|to@(d|f|l|ld|ll|ul|ull))",
        "@(@([mc]|re|aligned_)alloc|free|?(s)brk|m@(map|unmap|remap|protect|advise)?(64))",
        "@(?(s)rand?(om)|[delnmj]rand48|qsort|bsearch)?(_r)",
        "@(?(v)?(f|s|sn|as)@(printf|scanf)|?(f)@(put[cs]|get[cs])|getline|ato[fil])",
        "f@(open|close|flush|seek|tell|sync)",
        "@(?(f|p)@(read|write)?(v)|open|close|lseek)?(64)",
        "@(?(u|nano)sleep|?(e)poll?(_wait)|select|syscall|gettimeofday|getrusage|clock|time)",
        "?(c)@(?(a)@(sin|cos|tan)?(h)|exp|log|pow|sqrt)?([fl])",
        "@(atan2|sincos|exp@(2|10|m1)|log@(2|10|1p)|cbrt|hypot|cabs|erf?(c)|[lt]gamma|[jy][01n])?([fl])",
        "@(fm@(od|a|ax|in)|remainder|@(ld|fr)exp|modf|floor|ceil|trunc|?(l|ll)@(round|rint))?([fl])"};
    for (size_t i = 0; i < LENGTH(patterns); i++)
        if (fnmatch(patterns[i], name, FNM_EXTMATCH) == 0)
            return true;
    return false;
}

struct region_properties region_classify(const char *name, const char *file, struct region_properties given)
{
    given.kind = kind_of(name, file, given);
    given.is_api_call = strcmp(file, "MPI") == 0 || strcmp(file, "OMP") == 0 || strcmp(file, "PTHREAD") == 0 ||
                        strcmp(file, "POSIX") == 0 || strcmp(file, "SHMEM") == 0 || region_calls_device(given.kind) ||
                        region_model(given.kind) == MODEL_DEVICE;
    if (!given.origin && given.paradigm == OTF2_PARADIGM_SAMPLING && has_system_name(name))
        given.origin = ORIGIN_SYSTEM_LIBRARY;
    return given;
}

bool region_is_allocator(const char *name, enum region_origin origin)
{
    static const char *const words[] = {"alloc",           "free", "memalign", "operator new",
                                        "operator delete", "mmap", "munmap",   "brk"};
    for (size_t i = 0; origin == ORIGIN_SYSTEM_LIBRARY && i < LENGTH(words); i++)
        if (strstr(name, words[i]))
            return true;
    return false;
}
