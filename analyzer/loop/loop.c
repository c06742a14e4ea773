#include "analyzer/loop/loop.h"

#include "analyzer/loop/marker.h"
#include "analyzer/loop/numbering.h"

enum { PROBES = 3 };

/* The first, the middle and the last of the processes that have all their events. Returns how many those are. */
static size_t choose_probes(const struct pearl_trace *trace, uint32_t probes[PROBES])
{
    size_t all = trace->defs->processes.count, whole = 0, count = 0;
    uint64_t *is_whole = xcalloc(all / 64 + 1, sizeof *is_whole);
    ARRAY_EACH (process, &trace->processes)
        is_whole[process->rank / 64] |= (uint64_t)!process->is_incomplete << process->rank % 64;
    communicator_reduce_u64(trace->world, REDUCE_SUM, is_whole, all / 64 + 1);
    for (size_t i = 0; i <= all / 64; i++)
        whole += (size_t)__builtin_popcountll(is_whole[i]);
    for (uint32_t rank = 0, seen = 0; rank < all; rank++) {
        if (!(is_whole[rank / 64] >> rank % 64 & 1))
            continue;
        if (!seen || seen == whole / 2 || seen == whole - 1)
            probes[count++] = rank;
        seen++;
    }
    free(is_whole);
    return count;
}

/* Empty but on the rank that holds the process. */
static struct ana_loop loop_of(const struct pearl_trace *trace, const struct ana_totals *totals, uint32_t rank)
{
    if (pearl_owner(trace, rank) != trace->world->rank)
        return (struct ana_loop){0};
    struct ana_marker marker =
        ana_find_marker(trace, pearl_location(trace, pearl_process(trace, rank)->first_location));
    struct ana_loop loop = ana_number_steps(&marker);
    loop.process = rank;
    loop.marker = marker.path;
    ana_calibrate_steps(trace, totals, &loop);
    ana_marker_free(&marker);
    return loop;
}

/* Collective. All but the steps. */
static void share_outline(const struct pearl_trace *trace, uint32_t rank, struct ana_loop *loop)
{
    byte_array bytes = {0};
    int owner = pearl_owner(trace, rank);
    if (owner == trace->world->rank)
        array_append(&bytes, loop, sizeof *loop);
    communicator_broadcast(trace->world, owner, &bytes);
    if (owner != trace->world->rank) {
        memcpy(loop, bytes.items, sizeof *loop);
        memset(&loop->steps, 0, sizeof loop->steps);
    }
    array_free(&bytes);
}

/* Collective. */
static void share_steps(const struct pearl_trace *trace, uint32_t rank, struct ana_loop *loop)
{
    size_t size = loop->steps.count * sizeof *loop->steps.items;
    byte_array bytes = {(unsigned char *)loop->steps.items, size, size};
    communicator_broadcast(trace->world, pearl_owner(trace, rank), &bytes);
    loop->steps.items = (struct ana_loop_step *)bytes.items;
    loop->steps.count = loop->steps.capacity = bytes.count / sizeof *loop->steps.items;
}

/* Where the run is cut off, one process may be a step ahead. Estimates differ by a little more. */
static bool agree(const struct ana_loop *a, const struct ana_loop *b)
{
    uint64_t most = max_u64(a->count, b->count), least = min_u64(a->count, b->count);
    return least && most - least <= 1 + (a->gaps ? a->gaps + most / 10 : 0);
}

/* By more than two steps, as a consumer whose producer runs ahead. It sets the pace, then. */
static bool lags_behind(const struct ana_loop *a, const struct ana_loop *b)
{
    return a->end > b->end + 2 * (a->end - a->begin) / a->count;
}

struct ana_loop ana_find_loop(const struct pearl_trace *trace, const struct ana_totals *totals)
{
    uint32_t probes[PROBES];
    struct ana_loop loops[PROBES] = {0}, found = {0};
    size_t count = choose_probes(trace, probes), chosen = count == 1 ? 0 : PROBES;
    /* Two are always needed, so their ranks search at the same time. */
    for (size_t i = 0; i < min_u64(count, 2); i++)
        loops[i] = loop_of(trace, totals, probes[i]);
    for (size_t i = 0; i < count && (!i || chosen == PROBES); i++) {
        if (i >= 2)
            loops[i] = loop_of(trace, totals, probes[i]);
        share_outline(trace, probes[i], &loops[i]);
        for (size_t earlier = i; earlier--;)
            if (agree(&loops[earlier], &loops[i]))
                chosen = lags_behind(&loops[i], &loops[earlier]) ? i : earlier;
    }
    for (size_t i = 0; i < count; i++)
        if (i == chosen) {
            found = loops[i];
            share_steps(trace, probes[i], &found);
        } else {
            array_free(&loops[i].steps);
        }
    return found;
}

uint32_t ana_global_marker(const struct pearl_trace *trace, const struct ana_loop *loop)
{
    uint64_t marker = loop->count && pearl_owner(trace, loop->process) == trace->world->rank
                          ? pearl_process(trace, loop->process)->global_path[loop->marker]
                          : 0;
    communicator_reduce_u64(trace->world, REDUCE_MAX, &marker, 1);
    return (uint32_t)marker;
}
