/* polls.h - which polls cost a run nothing to record. The recorder, the converter and the replay must agree on it. */
#ifndef COMMON_POLLS_H
#define COMMON_POLLS_H
#include <stdbool.h>
#include <stdint.h>

/* Of a run of polls with nothing between them. A shorter one may be a loop that works, if very little each time. */
static inline bool polls_only_wait(uint64_t idle_ticks, uint64_t ticks_per_ms)
{
    return idle_ticks > ticks_per_ms;
}
#endif
