/* Finds the spans of time that all threads have kept, by intersecting theirs: first on each rank of scout, then on rank
 * 0. Spans that touch stay apart, as their records do. */
#include "convert/stretches/stretches.h"

/* Threads that spill at different times each split a span there; of the splinters, the shortest are left out. */
enum { MOST_SPANS = JOURNAL_MOST_STRETCHES + 14 };
/* So much of its end explains a failed run of which only a window was to be traced. */
#define EXPLAINED_NS UINT64_C(1000000000)

static uint64_t later(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static void add_span(span_array *spans, uint64_t from, uint64_t until)
{
    from = later(from, spans->count ? array_last(spans)->until : 0);
    if (from < until)
        array_push(spans, (struct time_span){from, until});
}

static span_array whole_run(void)
{
    span_array spans = {0};
    add_span(&spans, 0, UINT64_MAX);
    return spans;
}

static void intersect(span_array *spans, const struct time_span *others, size_t count)
{
    span_array both = {0};
    for (size_t i = 0, k = 0; i < spans->count && k < count;) {
        struct time_span own = spans->items[i], other = others[k];
        add_span(&both, later(own.from, other.from), own.until < other.until ? own.until : other.until);
        i += own.until <= other.until;
        k += other.until <= own.until;
    }
    array_free(spans);
    *spans = both;
}

static int by_beginning(const void *left, const void *right)
{
    const struct journal_stretch *a = left, *b = right;
    return (a->from > b->from) - (a->from < b->from);
}

/* A thread lacks nothing of the time before it began. */
static uint64_t time_of(const struct process_entry *entry, const struct kept_records *kept, uint64_t ticks)
{
    return ticks <= kept->head.head.first_ticks ? 0 : clock_map_time(&entry->clock, ticks);
}

static void intersect_with_thread(span_array *spans, const struct process_entry *entry, struct kept_records *kept)
{
    span_array own = {0};
    struct journal_totals *totals = &kept->totals;
    qsort(totals->stretches, JOURNAL_MOST_STRETCHES, sizeof *totals->stretches, by_beginning);
    for (const struct journal_stretch *each = totals->stretches; each < totals->stretches + JOURNAL_MOST_STRETCHES;
         each++)
        if (each->size && each->from < totals->latest_from)
            add_span(&own, time_of(entry, kept, each->from), time_of(entry, kept, each->until));
    add_span(&own, time_of(entry, kept, totals->latest_from), UINT64_MAX);
    intersect(spans, own.items, own.count);
    array_free(&own);
}

static void intersect_with_window(span_array *spans, const struct process_list *processes)
{
    struct time_span window = {0, UINT64_MAX};
    uint64_t end = 0;
    ARRAY_EACH (entry, &processes->all) {
        if (!*entry->name)
            continue;
        uint64_t start = process_start_time(entry);
        if (entry->head.trace_from_ns)
            window.from = later(window.from, start + entry->head.trace_from_ns);
        if (entry->head.trace_to_ns && start + entry->head.trace_to_ns < window.until)
            window.until = start + entry->head.trace_to_ns;
        end = later(end, entry->end_time);
    }
    span_array wanted = {0};
    uint64_t last_second = end > EXPLAINED_NS ? end - EXPLAINED_NS : 0;
    if (window.from < end)
        add_span(&wanted, window.from, window.until < end ? window.until : UINT64_MAX);
    if (!processes->run.ended_normally)
        add_span(&wanted, last_second, UINT64_MAX);
    intersect(spans, wanted.items, wanted.count);
    array_free(&wanted);
}

static void drop_splinters(span_array *spans)
{
    while (spans->count > MOST_SPANS) {
        struct time_span *shortest = &spans->items[1];
        for (struct time_span *span = shortest; span < array_last(spans); span++)
            shortest = span->until - span->from < shortest->until - shortest->from ? span : shortest;
        memmove(shortest, shortest + 1, (size_t)(array_last(spans) - shortest) * sizeof *shortest);
        spans->count--;
    }
}

span_array stretches_find_common(const struct communicator *world, const char *experiment,
                                 const struct process_list *processes)
{
    span_array spans = whole_run();
    ARRAY_EACH (entry, &processes->own) {
        char *directory = process_directory(experiment, entry);
        for (uint32_t thread = 0; *entry->name && thread < entry->threads; thread++) {
            struct kept_records kept;
            if (kept_read(directory, thread, &kept, NULL) && kept.latest.count)
                intersect_with_thread(&spans, entry, &kept);
            array_free(&kept.latest);
        }
        free(directory);
    }
    byte_array bytes = {0};
    array_append(&bytes, (const unsigned char *)spans.items, spans.count * sizeof *spans.items);
    byte_array *all = communicator_gather(world, &bytes);
    bytes = (byte_array){0};
    if (all) {
        for (int rank = 1; rank < world->size; rank++)
            intersect(&spans, (const struct time_span *)all[rank].items, all[rank].count / sizeof *spans.items);
        intersect_with_window(&spans, processes);
        drop_splinters(&spans);
        array_append(&bytes, (const unsigned char *)spans.items, spans.count * sizeof *spans.items);
    }
    communicator_free_arrays(world, all);
    communicator_broadcast(world, 0, &bytes);
    spans.count = 0;
    array_append(&spans, bytes.items, bytes.count / sizeof *spans.items);
    array_free(&bytes);
    return spans;
}
