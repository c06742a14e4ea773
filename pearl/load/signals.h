/* signals.h - the keys by which the threads of a process name what they wait for, and the adding of signals and
 * arrivals (pearl/records.h). */
#ifndef PEARL_LOAD_SIGNALS_H
#define PEARL_LOAD_SIGNALS_H
#include "pearl/load/loader.h"

enum key_space {
    KEY_LOCK = 1,
    KEY_THREAD_START,
    KEY_THREAD_END,
    KEY_TASK,
    KEY_IMPLICIT_TASK,
    KEY_TASKLOOP,
    KEY_BARRIER,
    KEY_ITERATION,
    KEY_TURN,
};

/* Never 0. */
static inline uint64_t key_of(enum key_space space, uint32_t scope, uint64_t number)
{
    return hash_add(hash_add(0, pearl_pair(space, scope)), number) | 1;
}

static inline uint64_t key_in_team(const struct loader *loader, enum key_space space, uint64_t number)
{
    return key_of(space, array_last(&loader->levels)->team, number);
}

static inline void add_signal(struct loader *loader, uint64_t key)
{
    *array_add(&loader->process->signals) = (struct pearl_signal){key, {loader->number, loader_add_event(loader)}};
}

static inline void add_arrival(struct loader *loader, enum pearl_arrival_kind kind, uint64_t key, uint32_t since,
                               uint32_t event)
{
    *array_add(&loader->process->arrivals) = (struct pearl_arrival){key, {loader->number, event}, since, kind};
}
#endif
