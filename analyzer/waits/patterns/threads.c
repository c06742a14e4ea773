/* Waiting among the threads of a process, which analyzer/waits/threads.c finds. */
#include "analyzer/waits/patterns.h"

const struct ana_pattern ana_pattern_OMP_BARRIER_WAIT = {
    .is.name = "omp_ebarrier_wait",
    .is.parent = "omp_ebarrier",
    .is.title = "Wait at OpenMP barrier",
    .is.meaning = "Time in a barrier directive, running no task, before the last thread is ready.",
    .is.advice = "Even out the work of the threads, or remove the barrier if nothing needs it.",
    .delay = ANA_DELAY_OMP_BARRIER,
};

const struct ana_pattern ana_pattern_OMP_IMPLICIT_BARRIER_WAIT = {
    .is.name = "omp_ibarrier_wait",
    .is.parent = "omp_ibarrier",
    .is.title = "Wait at implicit OpenMP barrier",
    .is.meaning = "Time at the end of a parallel region or work-sharing construct, running no task, before the "
                  "last thread is ready.",
    .is.advice = "Even out the work of the threads, for example with schedule(dynamic), or add nowait.",
    .delay = ANA_DELAY_OMP_BARRIER,
};

const struct ana_pattern ana_pattern_OMP_TASKWAIT_WAIT = {
    .is.name = "omp_taskwait_wait",
    .is.parent = "omp_taskwait",
    .is.title = "Wait for tasks",
    .is.meaning = "Time in a taskwait, running no task, while other threads run the awaited ones.",
    .is.advice = "Split long tasks, or create them earlier.",
    .delay = ANA_DELAY_OTHER,
};

const struct ana_pattern ana_pattern_OMP_CRITICAL_CONTENTION = {
    .is.name = "omp_lock_contention_critical",
    .is.parent = "omp_critical",
    .is.title = "Critical section contention",
    .is.meaning = "Time at a critical section until the previous thread has left it.",
    .is.advice = "Shorten the section, give unrelated sections different names, or use a reduction or atomic.",
    .delay = ANA_DELAY_OTHER,
};

const struct ana_pattern ana_pattern_OMP_LOCK_CONTENTION = {
    .is.name = "omp_lock_contention_api",
    .is.parent = "omp_lock_api",
    .is.title = "OpenMP lock contention",
    .is.meaning = "Time in setting a lock until its previous holder has released it.",
    .is.advice = "Hold the lock for less time, or use several locks.",
    .delay = ANA_DELAY_OTHER,
};

const struct ana_pattern ana_pattern_MUTEX_CONTENTION = {
    .is.name = "pthread_lock_contention_mutex_lock",
    .is.parent = "pthread_lock_api",
    .is.title = "Mutex contention",
    .is.meaning = "Time in locking a mutex until its previous holder has released it.",
    .is.advice = "Hold the mutex for less time, or use several.",
    .delay = ANA_DELAY_OTHER,
};

const struct ana_pattern ana_pattern_CONDITION_WAIT = {
    .is.name = "pthread_lock_contention_conditional",
    .is.parent = "pthread_conditional",
    .is.title = "Wait for condition",
    .is.meaning = "Time in a wait on a condition until the signalling thread has released the mutex.",
    .is.advice = "Make the signalling thread ready earlier, or give this one other work.",
    .delay = ANA_DELAY_OTHER,
};

const struct ana_pattern ana_pattern_JOIN_WAIT = {
    .is.name = "pthread_join_wait",
    .is.parent = "pthread_management",
    .is.title = "Wait at join",
    .is.meaning = "Time in pthread_join before the thread has ended.",
    .is.advice = "Even out the work of the threads, or let the joining thread take a share.",
    .delay = ANA_DELAY_OTHER,
};
