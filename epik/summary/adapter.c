/* Summary mode: folds each full buffer into the thread's call-path profile, and saves that in place of spilling. A
 * new profile never overwrites the one before it, so a crash leaves one that is complete. */
#include "common/settings.h"
#include "epik/adapter/summary.h"
#include "epik/core/core.h"
#include "journal/profile/profile.h"

#include <fcntl.h>
#include <stdio.h>

enum { FIRST_OFFSET = JOURNAL_BODY_OFFSET + 4096 };

struct summary {
    struct profile profile;
    size_t folded; /* bytes of the buffer */
    struct saved_parts saved;
};

/* NULL without memory. */
static struct summary *catch_up(struct epk_thread *thread)
{
    struct summary *summary = private_part(thread)->summary;
    if (!summary && (summary = private_part(thread)->summary = epk_allocate(sizeof *summary)))
        profile_start(&summary->profile, thread->head.first_ticks, epk_process()->nominal_khz, !thread->number);
    if (!summary || summary->profile.has_failed)
        return NULL;
    profile_fold(&summary->profile, thread->head.buffer + summary->folded, thread->head.cursor);
    summary->folded = (size_t)(thread->head.cursor - thread->head.buffer);
    return summary->profile.has_failed ? NULL : summary;
}

/* The earlier profile stays intact until the header names the new one. */
static bool save(struct summary *summary, int file, uint64_t spills)
{
    if (!parts_save(&summary->saved, file, FIRST_OFFSET, summary->profile.parts, PROFILE_PARTS))
        return false;
    struct profile_header header = profile_describe(&summary->profile, spills, summary->saved.start);
    return system_write_at(file, &header, sizeof header, JOURNAL_BODY_OFFSET);
}

static bool fold(struct epk_thread *thread, const unsigned char *records, size_t size)
{
    (void)records, (void)size;
    struct summary *summary = catch_up(thread);
    if (!summary)
        return false;
    summary->folded = 0;
    char name[16];
    snprintf(name, sizeof name, "%u", thread->number);
    int file = experiment_open(name, O_WRONLY);
    if (file < 0)
        return false;
    bool ok = save(summary, file, thread->spills);
    system_close(file);
    return ok;
}

uint64_t epk_summary_origin(struct epk_thread *thread)
{
    if (!epk_fold || !epk_recording)
        return 0;
    KEEP_ERRNO;
    bool was_busy = epk_set_busy(thread, true);
    uint64_t origin = 0;
    jump_guard_begin();
    const struct summary *summary = catch_up(thread);
    jump_guard_end();
    if (summary)
        origin = profile_origin(thread->number,
                                profile_frames(&summary->profile)[profile_depth(&summary->profile) - 1].here);
    epk_set_busy(thread, was_busy);
    return origin;
}

static void start(void)
{
    epk_fold = fold;
}

static void thread_end(struct epk_thread *thread)
{
    struct summary *summary = private_part(thread)->summary;
    if (private_part(thread)->kind != THREAD_UNANNOUNCED)
        return;                 /* the next one continues the journal, and so the profile */
    epk_set_busy(thread, true); /* for good: no later record could be folded */
    if (summary)
        profile_release(&summary->profile);
    epk_release(summary, sizeof *summary);
}

/* The first adapter to register is the last to hear of a thread's end. */
static void __attribute__((constructor(101))) register_summary(void)
{
    static struct epk_adapter adapter = {.start = start, .thread_end = thread_end, .runs_in_workers = true};
    if (setting_on(SETTING_SUMMARY))
        epk_register(&adapter);
}
