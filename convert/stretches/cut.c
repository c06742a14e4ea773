/* Cuts what a thread has kept to the spans that all have. */
#include "convert/stretches/stretches.h"
#include "journal/stretches/cutter.h"

struct thread_cut {
    const char *directory;
    const struct process_entry *entry;
    uint32_t thread;
    struct kept_records kept;
    struct cutter cutter;
    /* What the cutter is reading: a stretch, or else the latest records */
    const struct journal_stretch *source;
    byte_array stretch;
    const unsigned char *next, *end;
    bool has_lost_stretch;
};

static uint64_t ticks_of(const struct thread_cut *cut, uint64_t time)
{
    return time == UINT64_MAX ? time : time ? clock_map_ticks(&cut->entry->clock, time) : 0;
}

static uint64_t overlap(struct time_span span, uint64_t from, uint64_t until)
{
    from = from > span.from ? from : span.from;
    until = until < span.until ? until : span.until;
    return until > from ? until - from : 0;
}

/* Chooses what has most of the span, which is in ticks, and narrows it to that. Nothing has, if a running process has
 * dropped the stretch meanwhile. */
static bool choose_source(struct thread_cut *cut, struct time_span *span)
{
    const struct journal_totals *totals = &cut->kept.totals;
    const struct journal_stretch *best = NULL;
    uint64_t most = overlap(*span, totals->latest_from, UINT64_MAX);
    for (const struct journal_stretch *each = totals->stretches; each < totals->stretches + JOURNAL_MOST_STRETCHES;
         each++)
        if (each->size && overlap(*span, each->from, each->until) > most)
            most = overlap(*span, (best = each)->from, each->until);
    if (!most)
        return false;
    uint64_t from = best ? best->from : totals->latest_from;
    span->from = from > span->from ? from : span->from;
    span->until = span->until == UINT64_MAX ? UINT64_MAX : span->from + most;
    if (best == cut->source && cut->next)
        return true;
    array_free(&cut->stretch);
    if ((cut->source = best))
        cut->stretch = kept_read_stretch(cut->directory, cut->thread, best);
    const byte_array *records = best ? &cut->stretch : &cut->kept.latest;
    cut->has_lost_stretch |= !records->count && best;
    cut->next = records->count ? records->items : NULL;
    cut->end = records->count ? records->items + records->count : NULL;
    return cut->next;
}

static void cut_span(struct thread_cut *cut, struct time_span span, byte_array *records)
{
    struct cutter *cutter = &cut->cutter;
    cutter->edge = span.from;
    cutter_feed(cutter, &cut->next, cut->end);
    if (cutter->has_failed)
        return;
    cutter_begin(cutter, span.from);
    cutter->edge = span.until;
    cutter_feed(cutter, &cut->next, cut->end);
    if (span.until == UINT64_MAX) {
        cutter_put_binding(cutter, cutter->bound[cut->kept.head.blocking_slot % JOURNAL_SLOTS]);
    } else {
        cutter_put_advance(cutter, span.until);
        cutter_put(cutter, JOURNAL_GAP, 0, NULL);
    }
    array_append(records, cutter->output.items, cutter->output.size);
    cutter->output.size = 0;
    cutter->is_keeping = false;
}

/* A process may have ended, or crashed, long before the others. Its last stretch then shows how it stood. */
static struct time_span span_in_life(const struct thread_cut *cut, struct time_span span)
{
    uint64_t last_moment = cut->entry->end_time - (cut->entry->end_time != 0);
    span.from = span.from < last_moment ? span.from : last_moment;
    span.until = span.until < last_moment || span.until == UINT64_MAX ? span.until : last_moment;
    return (struct time_span){ticks_of(cut, span.from), ticks_of(cut, span.until)};
}

bool stretches_cut_thread(const char *directory, const struct process_entry *entry, uint32_t thread,
                          const span_array *spans, byte_array *records)
{
    struct thread_cut *cut = xcalloc(1, sizeof *cut);
    cut->directory = directory;
    cut->entry = entry;
    cut->thread = thread;
    if (kept_read(directory, thread, &cut->kept, NULL)) {
        double ticks_per_us = 1000 / entry->clock.scale;
        cutter_start(&cut->cutter, cut->kept.head.head.first_ticks,
                     ticks_per_us > 0 && ticks_per_us < 1e6 ? ticks_per_us : 0);
        for (size_t i = 0; i < spans->count; i++) {
            struct time_span span = span_in_life(cut, spans->items[i]);
            if (choose_source(cut, &span))
                cut_span(cut, span, &records[i]);
        }
    }
    cutter_release(&cut->cutter);
    array_free(&cut->kept.latest);
    array_free(&cut->stretch);
    bool is_whole = !cut->kept.is_damaged && !cut->has_lost_stretch && !cut->cutter.has_failed;
    free(cut);
    return is_whole;
}
