/* Node 1 is the root, node n has the children 2n and 2n + 1, and wait i is node count + i. A node's
 * `unpaid` counts its ranges; once the tree is sealed, also its parent if that is still held, and for
 * a wait its start. */
#include "analyzer/causes/inheritance.h"

void ana_heirs_expect(struct ana_heirs *heirs, uint32_t first, uint32_t end)
{
    if (first >= end)
        return;
    if (!heirs->unpaid) {
        heirs->unpaid = xcalloc(2 * (size_t)heirs->count, sizeof *heirs->unpaid);
        heirs->legacies = xcalloc(2 * (size_t)heirs->count, sizeof *heirs->legacies);
    }
    for (size_t low = (size_t)first + heirs->count, high = (size_t)end + heirs->count; low < high;
         low /= 2, high /= 2) {
        if (low & 1)
            heirs->unpaid[low++]++;
        if (high & 1)
            heirs->unpaid[--high]++;
    }
}

void ana_heirs_seal(struct ana_heirs *heirs)
{
    for (size_t node = 1; heirs->unpaid && node < 2 * (size_t)heirs->count; node++)
        heirs->unpaid[node] += (node > 1 && heirs->unpaid[node / 2]) + (node >= heirs->count);
}

static struct ana_legacy *take(struct ana_legacy_pool *pool, uint32_t count)
{
    enum { SLAB = 1 << 16 };
    array_extend(&pool->unused, (size_t)count + 1);
    void *block = pool->unused.items[count];
    if (block) {
        memcpy(&pool->unused.items[count], block, sizeof block);
        return block;
    }
    size_t size = sizeof(struct ana_legacy) + count * sizeof(struct ana_rate);
    if (pool->left < size) {
        pool->left = max_u64(SLAB, size);
        array_push(&pool->slabs, xmalloc(pool->left));
    }
    pool->left -= size;
    return (struct ana_legacy *)((char *)*array_last(&pool->slabs) + pool->left);
}

static void give_back(struct ana_legacy_pool *pool, struct ana_legacy *legacy)
{
    if (!legacy)
        return;
    void **list = &pool->unused.items[legacy->count];
    memcpy(legacy, list, sizeof *list);
    *list = legacy;
}

void ana_legacy_pool_free(struct ana_legacy_pool *pool)
{
    ARRAY_EACH (slab, &pool->slabs)
        free(*slab);
    array_free(&pool->slabs);
    array_free(&pool->unused);
}

/* Returns the count of labels in either, and writes their sums if `rates` is not NULL. */
static uint32_t merge(const struct ana_legacy *a, const struct ana_legacy *b, struct ana_rate *rates)
{
    uint32_t count = 0;
    for (uint32_t i = 0, j = 0; i < a->count || j < b->count; count++) {
        bool from_a = j == b->count || (i < a->count && a->rates[i].label <= b->rates[j].label);
        struct ana_rate next = from_a ? a->rates[i++] : b->rates[j++];
        if (from_a && j < b->count && b->rates[j].label == next.label)
            next.rate += b->rates[j++].rate;
        if (rates)
            rates[count] = next;
    }
    return count;
}

static struct ana_legacy *sum_of(struct ana_legacy_pool *pool, const struct ana_legacy *a, const struct ana_legacy *b)
{
    static const struct ana_legacy nothing;
    struct ana_legacy *sum = take(pool, a ? merge(a, b, NULL) : b->count);
    a = a ? a : &nothing;
    sum->propagating = a->propagating > b->propagating ? a->propagating : b->propagating;
    sum->count = merge(a, b, sum->rates);
    return sum;
}

/* False, with nothing added, unless both have the same labels. */
static bool add_in_place(struct ana_legacy *sum, const struct ana_legacy *added)
{
    if (!sum || sum->count != added->count)
        return false;
    for (uint32_t i = 0; i < sum->count; i++)
        if (sum->rates[i].label != added->rates[i].label)
            return false;
    for (uint32_t i = 0; i < sum->count; i++)
        sum->rates[i].rate += added->rates[i].rate;
    sum->propagating = sum->propagating > added->propagating ? sum->propagating : added->propagating;
    return true;
}

/* Recurses no deeper than the tree. */
static void pay_node(struct ana_heirs *heirs, size_t node, const struct ana_legacy *legacy)
{
    struct ana_legacy *held = heirs->legacies[node];
    bool last = --heirs->unpaid[node] == 0;
    if (legacy && (held || !last) && !add_in_place(held, legacy)) {
        heirs->legacies[node] = sum_of(heirs->pool, held, legacy);
        give_back(heirs->pool, held);
        held = heirs->legacies[node];
    }
    if (!last)
        return;
    legacy = held ? held : legacy;
    if (node >= heirs->count) {
        heirs->release(heirs->context, heirs, (uint32_t)(node - heirs->count), legacy);
    } else {
        pay_node(heirs, 2 * node + 1, legacy);
        pay_node(heirs, 2 * node, legacy);
    }
    heirs->legacies[node] = NULL;
    give_back(heirs->pool, held);
}

void ana_heirs_pay(struct ana_heirs *heirs, uint32_t first, uint32_t end, const struct ana_legacy *legacy)
{
    for (size_t low = (size_t)first + heirs->count, high = (size_t)end + heirs->count; low < high;
         low /= 2, high /= 2) {
        if (low & 1)
            pay_node(heirs, low++, legacy);
        if (high & 1)
            pay_node(heirs, --high, legacy);
    }
}

void ana_heirs_start(struct ana_heirs *heirs, uint32_t wait)
{
    if (heirs->unpaid)
        pay_node(heirs, (size_t)heirs->count + wait, NULL);
    else
        heirs->release(heirs->context, heirs, wait, NULL);
}

void ana_heirs_free(struct ana_heirs *heirs)
{
    free(heirs->unpaid);
    free(heirs->legacies);
}
