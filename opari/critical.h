/* critical.h - critical sections as a runtime reports them, inside teams and outside. */
#ifndef OPARI_CRITICAL_H
#define OPARI_CRITICAL_H
#include "opari/locks.h"
#include "opari/teams.h"

/* A bit for each open section, the innermost lowest: whether it is recorded. A pause may begin inside one. */
extern EPK_THREAD_LOCAL uint64_t open_criticals;

static inline void critical_wait(const void *site)
{
    struct member *member = team_member();
    struct epk_thread *thread = member && member->is_translated ? NULL : thread_unless_paused();
    open_criticals = open_criticals << 1 | (thread != NULL);
    if (thread)
        epk_call_begin(thread, &openmp.critical, site);
}

static inline void critical_enter(const void *site, uintptr_t address)
{
    if (open_criticals & 1)
        critical_block_begin(epk_self, &openmp.critical_block, site, address);
}

static inline void critical_release(uintptr_t address)
{
    if (open_criticals & 1)
        critical_block_end(epk_self, address);
}

static inline void critical_leave(void)
{
    if (open_criticals & 1)
        epk_call_end(epk_self);
    open_criticals >>= 1;
}
#endif
