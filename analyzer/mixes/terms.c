#include "analyzer/mixes/terms.h"

#include "common/sort.h"

#include <math.h>

static int compare_mix_keys(struct mix_key a, struct mix_key b)
{
    return a.kind != b.kind ? compare_u64(a.kind, b.kind) : compare_u64(a.window, b.window);
}

static int by_key_and_path(const void *left, const void *right)
{
    const struct mix_term *a = left, *b = right;
    int order = compare_mix_keys(a->key, b->key);
    return order ? order : compare_u64(a->path, b->path);
}

static void add_term(struct mix_term *sum, const struct mix_term *term)
{
    sum->locations += term->locations;
    sum->ticks += term->ticks;
    sum->traced += term->traced;
}

/* Leaves one term for each key and call path, in that order. */
static void add_up(mix_term_array *terms)
{
    array_sort(terms, by_key_and_path);
    size_t kept = 0;
    ARRAY_EACH (term, terms)
        if (kept && !by_key_and_path(&terms->items[kept - 1], term))
            add_term(&terms->items[kept - 1], term);
        else
            terms->items[kept++] = *term;
    terms->count = kept;
}

void mix_complete_terms(mix_term_array *terms)
{
    for (size_t i = 0, count = terms->count; i < count; i++) {
        struct mix_term term = terms->items[i];
        term.key.window = MIX_WINDOWS;
        array_push(terms, term);
    }
    add_up(terms);
    ARRAY_EACH (term, terms)
        term->locations = term == terms->items || compare_mix_keys(term[-1].key, term->key);
}

static byte_array as_bytes(mix_term_array terms)
{
    return (byte_array){(void *)terms.items, terms.count * sizeof *terms.items, terms.capacity * sizeof *terms.items};
}

static mix_term_array as_terms(byte_array bytes)
{
    size_t size = sizeof(struct mix_term);
    return (mix_term_array){(void *)bytes.items, bytes.count / size, bytes.capacity / size};
}

mix_term_array mix_pool_terms(const struct communicator *world, mix_term_array *own)
{
    add_up(own);
    byte_array bytes = as_bytes(*own);
    mix_term_array all = as_terms(communicator_concatenate(world, &bytes));
    add_up(&all);
    bytes = as_bytes(all);
    communicator_broadcast(world, 0, &bytes);
    return as_terms(bytes);
}

struct mix_sample mix_sample_of(const mix_term_array *terms, struct mix_key key)
{
    size_t first = FIRST_WHERE(i, 0, terms->count, compare_mix_keys(terms->items[i].key, key) >= 0);
    struct mix_sample sample = {.items = terms->items + first, .sum.key = key};
    for (; first + sample.count < terms->count && !compare_mix_keys(sample.items[sample.count].key, key);
         sample.count++)
        add_term(&sample.sum, &sample.items[sample.count]);
    return sample;
}

/* Anscombe's transform of a share of so many samples, after which its standard deviation is 1. */
static double stabilised(double share, double samples)
{
    return 2 * sqrt(samples + 0.5) * asin(sqrt((share * samples + 0.375) / (samples + 0.75)));
}

/* The largest of n normal deviations is about sqrt(2 ln n). */
bool mix_differs(const struct mix_sample *part, const struct mix_sample *whole, double parts, uint64_t period)
{
    double samples = (double)part->sum.traced / (double)period, most = 0, tests = 2;
    const struct mix_term *own = part->items;
    ARRAY_EACH (term, whole) {
        double ticks = own < part->items + part->count && own->path == term->path ? (double)own++->ticks : 0;
        double share = ticks / (double)max_u64(1, part->sum.ticks),
               usual = (double)term->ticks / (double)max_u64(1, whole->sum.ticks);
        if (fmax(share, usual) * samples < 1) /* chance explains any such */
            continue;
        most = fmax(most, fabs(stabilised(share, samples) - stabilised(usual, samples)));
        tests++;
    }
    double of_others = 1 - (double)part->sum.traced / (double)whole->sum.traced;
    return most * most > 2 * log(tests * parts) * of_others;
}
