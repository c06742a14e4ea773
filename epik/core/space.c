/* Counts the journals' size, and sees to it that their disk keeps room for the archive and the program. The free space
 * is checked at geometrically growing intervals. */
#include "epik/core/core.h"

#include <sys/statfs.h>

enum {
    LEAST_FREE = 1 << 20,      /* for a report, and some output */
    ARCHIVE_FACTOR = 5,        /* the size of an archive, over that of its journals */
    ARCHIVE_IN_TEMP = 1 << 30, /* one up to this size can be made under TMPDIR instead */
    CHECKS_PER_DOUBLING = 16,  /* on a parallel file system each check asks the servers */
};

static _Atomic uint64_t free_at_start;
static _Atomic uint64_t next_check;

/* The other ranks' journals are estimated from above in two ways: as large as this one's, or all that the disk lost. */
static uint64_t size_of_all_journals(uint64_t own, uint64_t free)
{
    int32_t ranks = epk_process()->ranks;
    uint64_t alike = own * (uint64_t)(ranks > 1 ? ranks : 1), lost = free_at_start > free ? free_at_start - free : 0;
    return lost < own ? own : alike < lost ? alike : lost;
}

/* The journals leave as much as they take, and room for their archive if that is large. */
static bool leaves_room(int file, uint64_t own, size_t more)
{
    struct statfs disk;
    if (fstatfs(file, &disk) != 0 || !disk.f_blocks) /* some file systems do not say */
        return true;
    uint64_t free = (uint64_t)disk.f_bavail * (uint64_t)(disk.f_frsize ? disk.f_frsize : disk.f_bsize);
    if (!free_at_start)
        free_at_start = free;
    if (free < more + LEAST_FREE)
        return false;
    free -= more;
    uint64_t journals = size_of_all_journals(own, free);
    bool needs_archive = !epk_fold && !experiment_is_local();
    return free >= journals && (!needs_archive || free + ARCHIVE_IN_TEMP >= ARCHIVE_FACTOR * journals);
}

bool space_take(int file, size_t more)
{
    uint64_t own = atomic_fetch_add(&rank_page->state.space, more) + more;
    if (own < next_check)
        return true;
    next_check = own + own / CHECKS_PER_DOUBLING;
    if (leaves_room(file, own, more))
        return true;
    errno = ENOSPC;
    return false;
}
