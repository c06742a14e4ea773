/* otf2_words.h - CUBE's words for OTF2's paradigms and region roles.
 * Inline, so that only callers who have OTF2 anyway depend on it. */
#ifndef CUBE_WRITER_OTF2_WORDS_H
#define CUBE_WRITER_OTF2_WORDS_H
#include <otf2/OTF2_Definitions.h>
#include <stddef.h>

static inline const char *cube_paradigm_word(OTF2_Paradigm paradigm)
{
    static const char *const words[] = {
        [OTF2_PARADIGM_USER] = "user",         [OTF2_PARADIGM_COMPILER] = "compiler",
        [OTF2_PARADIGM_OPENMP] = "openmp",     [OTF2_PARADIGM_MPI] = "mpi",
        [OTF2_PARADIGM_CUDA] = "cuda",         [OTF2_PARADIGM_MEASUREMENT_SYSTEM] = "measurement",
        [OTF2_PARADIGM_PTHREAD] = "pthread",   [OTF2_PARADIGM_SHMEM] = "shmem",
        [OTF2_PARADIGM_OPENACC] = "openacc",   [OTF2_PARADIGM_OPENCL] = "opencl",
        [OTF2_PARADIGM_SAMPLING] = "sampling", [OTF2_PARADIGM_NONE] = "none",
    };
    return paradigm < sizeof words / sizeof *words && words[paradigm] ? words[paradigm] : "unknown";
}

static inline const char *cube_role_word(OTF2_RegionRole role)
{
    static const char *const words[] = {
        [OTF2_REGION_ROLE_FUNCTION] = "function",
        [OTF2_REGION_ROLE_WRAPPER] = "wrapper",
        [OTF2_REGION_ROLE_LOOP] = "loop",
        [OTF2_REGION_ROLE_CODE] = "code",
        [OTF2_REGION_ROLE_PARALLEL] = "parallel",
        [OTF2_REGION_ROLE_SECTIONS] = "sections",
        [OTF2_REGION_ROLE_SECTION] = "section",
        [OTF2_REGION_ROLE_WORKSHARE] = "workshare",
        [OTF2_REGION_ROLE_SINGLE] = "single",
        [OTF2_REGION_ROLE_SINGLE_SBLOCK] = "single sblock",
        [OTF2_REGION_ROLE_MASTER] = "master",
        [OTF2_REGION_ROLE_CRITICAL] = "critical",
        [OTF2_REGION_ROLE_CRITICAL_SBLOCK] = "critical sblock",
        [OTF2_REGION_ROLE_ATOMIC] = "atomic",
        [OTF2_REGION_ROLE_BARRIER] = "barrier",
        [OTF2_REGION_ROLE_IMPLICIT_BARRIER] = "implicit barrier",
        [OTF2_REGION_ROLE_FLUSH] = "flush",
        [OTF2_REGION_ROLE_ORDERED] = "ordered",
        [OTF2_REGION_ROLE_ORDERED_SBLOCK] = "ordered sblock",
        [OTF2_REGION_ROLE_TASK] = "task",
        [OTF2_REGION_ROLE_TASK_CREATE] = "task create",
        [OTF2_REGION_ROLE_TASK_WAIT] = "taskwait",
        [OTF2_REGION_ROLE_COLL_ONE2ALL] = "one2all",
        [OTF2_REGION_ROLE_COLL_ALL2ONE] = "all2one",
        [OTF2_REGION_ROLE_COLL_ALL2ALL] = "all2all",
        [OTF2_REGION_ROLE_COLL_OTHER] = "other collective",
        [OTF2_REGION_ROLE_FILE_IO] = "file io",
        [OTF2_REGION_ROLE_POINT2POINT] = "point2point",
        [OTF2_REGION_ROLE_RMA] = "rma",
        [OTF2_REGION_ROLE_DATA_TRANSFER] = "data transfer",
        [OTF2_REGION_ROLE_ARTIFICIAL] = "artificial",
        [OTF2_REGION_ROLE_THREAD_CREATE] = "thread create",
        [OTF2_REGION_ROLE_THREAD_WAIT] = "thread wait",
        [OTF2_REGION_ROLE_TASK_UNTIED] = "task untied",
        [OTF2_REGION_ROLE_ALLOCATE] = "allocate",
        [OTF2_REGION_ROLE_DEALLOCATE] = "deallocate",
        [OTF2_REGION_ROLE_REALLOCATE] = "reallocate",
        [OTF2_REGION_ROLE_FILE_IO_METADATA] = "file io metadata",
    };
    return role < sizeof words / sizeof *words && words[role] ? words[role] : "unknown";
}
#endif
