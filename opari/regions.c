#include "opari/regions.h"

#define CONSTRUCT(name_, role_, flags_)                                                             \
    {                                                                                               \
        .name = "!$omp " name_, .paradigm = OTF2_PARADIGM_OPENMP, .role = OTF2_REGION_ROLE_##role_, \
        .flags = JOURNAL_NAMED_BY_SITE | (flags_)                                                   \
    }
#define IN_RUNTIME(name, role) CONSTRUCT(name, role, 0)
#define IN_PROGRAM(name, role) CONSTRUCT(name, role, JOURNAL_RUNS_PROGRAM)
#define LOCK_CALL(call) \
    .call = {.name = "omp_" #call, .file = "OMP", .paradigm = OTF2_PARADIGM_OPENMP, .role = OTF2_REGION_ROLE_WRAPPER}

struct openmp_regions openmp = {
    .parallel = IN_PROGRAM("parallel", PARALLEL),
    .loop = IN_PROGRAM("for", LOOP),
    .sections = IN_PROGRAM("sections", SECTIONS),
    .single = IN_PROGRAM("single", SINGLE),
    .master = IN_PROGRAM("master", MASTER),
    .barrier = IN_RUNTIME("barrier", BARRIER),
    .implicit_barrier = IN_RUNTIME("implicit barrier", IMPLICIT_BARRIER),
    .critical = IN_RUNTIME("critical", CRITICAL),
    .critical_block = IN_PROGRAM("critical sblock", CRITICAL_SBLOCK),
    .ordered = IN_RUNTIME("ordered", ORDERED),
    .ordered_block = IN_PROGRAM("ordered sblock", ORDERED_SBLOCK),
    .atomic = IN_RUNTIME("atomic", ATOMIC),
    .create_task = IN_RUNTIME("create task", TASK_CREATE),
    .task = IN_PROGRAM("task", TASK),
    .untied_task = IN_PROGRAM("untied task", TASK_UNTIED),
    .taskwait = IN_RUNTIME("taskwait", TASK_WAIT),
    .taskgroup = IN_RUNTIME("taskgroup", TASK_WAIT),
    .taskloop = IN_RUNTIME("taskloop", TASK_WAIT),
    LOCK_CALL(set_lock),
    LOCK_CALL(test_lock),
    LOCK_CALL(unset_lock),
    LOCK_CALL(set_nest_lock),
    LOCK_CALL(test_nest_lock),
    LOCK_CALL(unset_nest_lock),
};
