#include "analyzer/mixes/mixes.h"

#include "analyzer/mixes/spans.h"
#include "common/samples.h"
#include "common/sort.h"

#include <math.h>

static int by_kind_and_path(const void *left, const void *right)
{
    const struct mix_term *a = left, *b = right;
    return a->kind != b->kind ? compare_u64(a->kind, b->kind) : compare_u64(a->path, b->path);
}

static void add_term(struct mix_term *sum, const struct mix_term *term)
{
    sum->locations += term->locations;
    sum->ticks += term->ticks;
    sum->traced += term->traced;
}

/* Leaves one term for each kind and call path, in that order. */
static void add_up(byte_array *bytes)
{
    struct mix_term *terms = (struct mix_term *)bytes->items;
    size_t count = bytes->count / sizeof *terms, kept = 0;
    if (count)
        qsort(terms, count, sizeof *terms, by_kind_and_path);
    for (size_t i = 0; i < count; i++)
        if (kept && !by_kind_and_path(&terms[kept - 1], &terms[i]))
            add_term(&terms[kept - 1], &terms[i]);
        else
            terms[kept++] = terms[i];
    bytes->count = kept * sizeof *terms;
}

/* Collective. The terms of all locations of the trace together. */
static mix_term_array pool(const struct pearl_trace *trace, const struct mix_spans *found)
{
    byte_array own = {0};
    for (size_t i = 0; i < trace->locations.count; i++)
        array_append(&own, found[i].terms.items, found[i].terms.count * sizeof(struct mix_term));
    add_up(&own);
    byte_array all = communicator_concatenate(trace->world, &own);
    add_up(&all);
    communicator_broadcast(trace->world, 0, &all);
    return (mix_term_array){(struct mix_term *)all.items, .count = all.count / sizeof(struct mix_term)};
}

/* The terms of one kind. */
struct sample_mix {
    const struct mix_term *items;
    size_t count;
    struct mix_term sum;
};

static struct sample_mix terms_of_kind(const mix_term_array *terms, uint64_t kind)
{
    size_t first = FIRST_WHERE(i, 0, terms->count, terms->items[i].kind >= kind);
    struct sample_mix mix = {.items = terms->items + first};
    for (; first + mix.count < terms->count && mix.items[mix.count].kind == kind; mix.count++)
        add_term(&mix.sum, &mix.items[mix.count]);
    return mix;
}

/* Anscombe's transform of a share of so many samples, after which its standard deviation is 1. */
static double stabilised(double share, double samples)
{
    return 2 * sqrt(samples + 0.5) * asin(sqrt((share * samples + 0.375) / (samples + 0.75)));
}

/* The largest of n normal deviations is about sqrt(2 ln n). */
static bool differs(const struct sample_mix *own, const struct sample_mix *all, uint64_t period)
{
    double samples = (double)own->sum.traced / (double)period, most = 0, tests = 2;
    const struct mix_term *mine = own->items;
    ARRAY_EACH (term, all) {
        double ticks = mine < own->items + own->count && mine->path == term->path ? (double)mine++->ticks : 0;
        double share = ticks / (double)max_u64(1, own->sum.ticks),
               usual = (double)term->ticks / (double)max_u64(1, all->sum.ticks);
        most = fmax(most, fabs(stabilised(share, samples) - stabilised(usual, samples)));
        tests += usual * samples >= 1;
    }
    double of_others = 1 - (double)own->sum.traced / (double)all->sum.traced;
    return most * most > 2 * log(tests * all->sum.locations) * of_others;
}

static uint32_t add_mix(struct pearl_trace *trace, const struct sample_mix *terms)
{
    pearl_mix mix = {0};
    ARRAY_EACH (term, terms)
        if (term->ticks)
            array_push(&mix, (struct pearl_ingredient){term->path, (float)term->ticks / (float)terms->sum.ticks});
    array_push(&trace->mixes, mix);
    return (uint32_t)trace->mixes.count - 1;
}

struct pooled_mixes {
    mix_term_array terms;
    struct map numbers; /* from a kind to 1 + its mix */
    uint64_t period;
};

/* PEARL_NONE where the spans are right as they are. */
static uint32_t choose_mix(struct pearl_trace *trace, struct pooled_mixes *pooled, const mix_term_array *terms,
                           uint64_t kind)
{
    struct sample_mix own = terms_of_kind(terms, kind), all = terms_of_kind(&pooled->terms, kind);
    if (all.count < 2 || !own.sum.ticks)
        return PEARL_NONE;
    if (differs(&own, &all, pooled->period))
        return own.count < 2 ? PEARL_NONE : add_mix(trace, &own);
    uint64_t *number = map_at(&pooled->numbers, kind);
    if (!*number)
        *number = 1 + add_mix(trace, &all);
    return (uint32_t)*number - 1;
}

static void give_mixes(struct pearl_trace *trace, struct pooled_mixes *pooled, struct mix_spans *found,
                       pearl_span_array *spans)
{
    array_sort(&found->terms, by_kind_and_path);
    index_array mixes = {0};
    ARRAY_EACH (kind, &found->kinds)
        array_push(&mixes, choose_mix(trace, pooled, &found->terms, *kind));
    size_t kept = 0;
    ARRAY_EACH (span, spans)
        if ((span->mix = mixes.items[span->mix]) != PEARL_NONE)
            spans->items[kept++] = *span;
    spans->count = kept;
    pearl_trim(spans);
    array_free(&mixes);
}

void ana_find_mixes(struct pearl_trace *trace, const struct ana_values *values)
{
    uint64_t period = 1 + (uint64_t)(SAMPLE_PERIOD_NS * 1e-9 * (double)trace->defs->ticks_per_second);
    struct mix_spans *found = xcalloc(trace->locations.count, sizeof *found);
    for (size_t i = 0; i < trace->locations.count; i++)
        found[i] = mix_find_spans(trace, &trace->locations.items[i], &values->locations.items[i], period);
    struct pooled_mixes pooled = {pool(trace, found), .period = period};
    for (size_t i = 0; i < trace->locations.count; i++) {
        give_mixes(trace, &pooled, &found[i], &trace->locations.items[i].spans);
        array_free(&found[i].terms);
        array_free(&found[i].kinds);
    }
    array_free(&pooled.terms);
    map_free(&pooled.numbers);
    free(found);
}
