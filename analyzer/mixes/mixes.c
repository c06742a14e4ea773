#include "analyzer/mixes/mixes.h"

#include "analyzer/mixes/spans.h"
#include "common/samples.h"
#include "common/sort.h"

enum {
    LEAST_WINDOW_PERIODS = 32, /* fewer samples could hardly differ from the whole run's */
    MOST_LARGEST = 16,         /* ingredients; each costs time at every wait */
};

struct mixer {
    struct pearl_trace *trace;
    mix_term_array pooled;
    uint64_t period;
    double windows;
    struct map numbers; /* from the address of a sample's terms to 1 + its mix */
};

static bool differs(const struct mixer *mixer, const struct mix_sample *part, const struct mix_sample *whole)
{
    double locations = (double)whole->sum.locations / part->sum.locations;
    return mix_differs(part, whole, locations * (part->sum.key.window == whole->sum.key.window ? 1 : mixer->windows),
                       mixer->period);
}

/* The largest sample that the location's own in the window is like. */
static struct mix_sample choose(const struct mixer *mixer, const mix_term_array *terms, struct mix_key key)
{
    struct mix_key always = {key.kind, MIX_WINDOWS};
    struct mix_sample own_now = mix_sample_of(terms, key), own = mix_sample_of(terms, always);
    struct mix_sample all_now = mix_sample_of(&mixer->pooled, key), chosen = mix_sample_of(&mixer->pooled, always);
    if (differs(mixer, &own, &chosen))
        chosen = own;
    else if (differs(mixer, &all_now, &chosen))
        chosen = all_now;
    return differs(mixer, &own_now, &chosen) ? own_now : chosen;
}

static uint32_t number_of(struct mixer *mixer, const struct mix_sample *sample)
{
    uint64_t *number = map_at(&mixer->numbers, (uintptr_t)sample->items);
    if (!*number) {
        pearl_mix mix = {0};
        ARRAY_EACH (term, sample)
            if (term->ticks)
                array_push(&mix, (struct pearl_ingredient){term->path, (float)term->ticks / (float)sample->sum.ticks});
        array_push(&mixer->trace->mixes, mix);
        *number = mixer->trace->mixes.count;
    }
    return (uint32_t)*number - 1;
}

static int by_share(const void *left, const void *right)
{
    const struct pearl_ingredient *a = left, *b = right;
    return a->share != b->share ? (a->share < b->share) - (a->share > b->share) : compare_u64(a->number, b->number);
}

/* `own_paths` leads from those of the whole trace to the process's. */
static pearl_mix find_largest(const pearl_mix *mix, const struct map *own_paths)
{
    pearl_mix largest = {0};
    ARRAY_EACH (ingredient, mix) {
        const uint64_t *path = map_find(own_paths, ingredient->number);
        if (path)
            array_push(&largest, (struct pearl_ingredient){(uint32_t)*path, ingredient->share});
    }
    array_sort(&largest, by_share);
    largest.count = min_u64(largest.count, MOST_LARGEST);
    pearl_trim(&largest);
    float sum = 0;
    ARRAY_EACH (ingredient, &largest)
        sum += ingredient->share;
    ARRAY_EACH (ingredient, &largest)
        ingredient->share /= sum;
    return largest;
}

/* Drops the spans that are right as they are. */
static void give_mixes(struct mixer *mixer, const struct mix_spans *found, struct pearl_location *location)
{
    struct pearl_spans *spans = &location->spans;
    struct map own_paths = {0}, used = {0};
    for (uint32_t path = 0; spans->count && path < pearl_path_count(location); path++)
        *map_at(&own_paths, location->process->global_path[path]) = path;
    uint32_t *mixes = xcalloc(found->keys.count, sizeof *mixes);
    ARRAY_EACH (key, &found->keys) {
        uint32_t *mix = &mixes[key - found->keys.items];
        struct mix_sample chosen = choose(mixer, &found->terms, *key);
        if (chosen.count < 2 || !mix_sample_of(&found->terms, *key).sum.ticks) {
            *mix = PEARL_NONE;
            continue;
        }
        uint32_t number = number_of(mixer, &chosen);
        uint64_t *index = map_at(&used, number);
        if (!*index) {
            pearl_mix largest = find_largest(&mixer->trace->mixes.items[number], &own_paths);
            array_push(&spans->mixes, (struct pearl_used_mix){number, largest});
            *index = spans->mixes.count;
        }
        *mix = (uint32_t)*index - 1;
    }
    size_t kept = 0;
    ARRAY_EACH (span, spans)
        if ((span->mix = mixes[span->mix]) != PEARL_NONE)
            spans->items[kept++] = *span;
    spans->count = kept;
    pearl_trim(spans);
    free(mixes);
    map_free(&own_paths);
    map_free(&used);
}

double ana_sample_period(const struct pearl_trace *trace)
{
    return SAMPLE_PERIOD_NS * 1e-9 * (double)trace->defs->ticks_per_second;
}

void ana_find_mixes(struct pearl_trace *trace, const struct ana_values *values)
{
    uint64_t period = 1 + (uint64_t)ana_sample_period(trace);
    uint64_t window = max_u64(LEAST_WINDOW_PERIODS * period, trace->length / MIX_WINDOWS + 1);
    size_t count = trace->locations.count;
    struct mix_spans *found = xcalloc(count, sizeof *found);
    mix_term_array own = {0};
    for (size_t i = 0; i < count; i++) {
        found[i] = mix_find_spans(trace, &trace->locations.items[i], &values->locations.items[i], period, window);
        mix_complete_terms(&found[i].terms);
        array_append(&own, found[i].terms.items, found[i].terms.count);
    }
    struct mixer mixer = {trace, mix_pool_terms(trace->world, &own), period,
                          .windows = 1 + (double)trace->length / (double)window};
    for (size_t i = 0; i < count; i++)
        give_mixes(&mixer, &found[i], &trace->locations.items[i]);
    for (size_t i = 0; i < count; i++) {
        array_free(&found[i].terms);
        array_free(&found[i].keys);
    }
    array_free(&mixer.pooled);
    map_free(&mixer.numbers);
    free(found);
}
