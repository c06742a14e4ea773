#include "cube_writer/otf2_words.h"

#include "common/memory.h"

#include <string.h>

static const char *const paradigms[] = {
    [OTF2_PARADIGM_USER] = "user",         [OTF2_PARADIGM_COMPILER] = "compiler",
    [OTF2_PARADIGM_OPENMP] = "openmp",     [OTF2_PARADIGM_MPI] = "mpi",
    [OTF2_PARADIGM_CUDA] = "cuda",         [OTF2_PARADIGM_MEASUREMENT_SYSTEM] = "measurement",
    [OTF2_PARADIGM_PTHREAD] = "pthread",   [OTF2_PARADIGM_SHMEM] = "shmem",
    [OTF2_PARADIGM_OPENACC] = "openacc",   [OTF2_PARADIGM_OPENCL] = "opencl",
    [OTF2_PARADIGM_SAMPLING] = "sampling", [OTF2_PARADIGM_NONE] = "none",
    [OTF2_PARADIGM_HIP] = "hip",
};

static const char *const roles[] = {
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

const char *cube_paradigm_word(OTF2_Paradigm paradigm)
{
    return paradigm < LENGTH(paradigms) && paradigms[paradigm] ? paradigms[paradigm] : "unknown";
}

const char *cube_role_word(OTF2_RegionRole role)
{
    return role < LENGTH(roles) && roles[role] ? roles[role] : "unknown";
}

/* Files differ in whether they part the words of a role by a blank, by an underscore or not at all. */
static bool is_same_word(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, " _");
        b += strspn(b, " _");
        if (*a != *b || !*a)
            return *a == *b;
    }
}

/* 0 is OTF2's value for "unknown". */
static uint8_t value_of(const char *const *words, size_t count, const char *word)
{
    for (size_t i = 0; i < count; i++)
        if (words[i] && is_same_word(words[i], word))
            return (uint8_t)i;
    return 0;
}

struct region_properties cube_region_properties(const struct cube_region *region, enum region_origin origin)
{
    struct region_properties given = {.paradigm = value_of(paradigms, LENGTH(paradigms), region->paradigm),
                                      .role = value_of(roles, LENGTH(roles), region->role),
                                      .origin = origin};
    struct region_properties properties = region_classify(region->name, region->file, given);
    if (strcmp(region->paradigm, "io") == 0) /* OTF2 has no such paradigm */
        properties.kind = REGION_FILE_IO;
    return properties;
}
