/* Node 1 is the root, node n has the children 2n and 2n + 1, and wait i is node count + i. A node's `pending` counts
 * the updates that it still expects: one for each of its ranges, one from its parent if that expects any, and for a
 * wait its start. Sealing adds the last two. */
#include "analyzer/causes/segment_tree.h"

void ana_segment_tree_expect(struct ana_segment_tree *tree, uint32_t first, uint32_t end)
{
    if (first >= end)
        return;
    if (!tree->pending) {
        tree->pending = xcalloc(2 * (size_t)tree->count, sizeof *tree->pending);
    }
    for (size_t low = (size_t)first + tree->count, high = (size_t)end + tree->count; low < high; low /= 2, high /= 2) {
        if (low & 1)
            tree->pending[low++]++;
        if (high & 1)
            tree->pending[--high]++;
    }
}

void ana_segment_tree_seal(struct ana_segment_tree *tree)
{
    for (size_t node = 1; tree->pending && node < 2 * (size_t)tree->count; node++)
        tree->pending[node] += (node > 1 && tree->pending[node / 2]) + (node >= tree->count);
}

static struct ana_propagated_cost *pool_allocate(struct ana_cost_pool *pool, uint32_t count)
{
    enum { SLAB = 1 << 16 };
    array_extend(&pool->unused, (size_t)count + 1);
    void *block = pool->unused.items[count];
    if (block) {
        memcpy(&pool->unused.items[count], block, sizeof block);
        return block;
    }
    size_t size = sizeof(struct ana_propagated_cost) + count * sizeof(struct ana_cost_rate);
    if (pool->left < size) {
        pool->left = max_u64(SLAB, size);
        array_push(&pool->slabs, xmalloc(pool->left));
    }
    pool->left -= size;
    return (struct ana_propagated_cost *)((char *)*array_last(&pool->slabs) + pool->left);
}

static void pool_release(struct ana_cost_pool *pool, struct ana_propagated_cost *propagated)
{
    if (!propagated)
        return;
    void **list = &pool->unused.items[propagated->count];
    memcpy(propagated, list, sizeof *list);
    *list = propagated;
}

void ana_cost_pool_free(struct ana_cost_pool *pool)
{
    ARRAY_EACH (slab, &pool->slabs)
        free(*slab);
    array_free(&pool->slabs);
    array_free(&pool->unused);
}

/* Returns the count of origins in either, and writes their sums if `rates` is not NULL. */
static uint32_t merge(const struct ana_propagated_cost *a, const struct ana_propagated_cost *b,
                      struct ana_cost_rate *rates)
{
    uint32_t count = 0;
    for (uint32_t i = 0, j = 0; i < a->count || j < b->count; count++) {
        bool from_a = j == b->count || (i < a->count && a->rates[i].origin <= b->rates[j].origin);
        struct ana_cost_rate next = from_a ? a->rates[i++] : b->rates[j++];
        if (from_a && j < b->count && b->rates[j].origin == next.origin)
            next.rate += b->rates[j++].rate;
        if (rates)
            rates[count] = next;
    }
    return count;
}

static struct ana_propagated_cost *sum_of(struct ana_cost_pool *pool, const struct ana_propagated_cost *a,
                                          const struct ana_propagated_cost *b)
{
    static const struct ana_propagated_cost nothing;
    struct ana_propagated_cost *sum = pool_allocate(pool, a ? merge(a, b, NULL) : b->count);
    a = a ? a : &nothing;
    sum->propagating = a->propagating > b->propagating ? a->propagating : b->propagating;
    sum->count = merge(a, b, sum->rates);
    return sum;
}

/* False, with nothing added, unless both have the same origins. */
static bool add_in_place(struct ana_propagated_cost *sum, const struct ana_propagated_cost *added)
{
    if (!sum || sum->count != added->count)
        return false;
    for (uint32_t i = 0; i < sum->count; i++)
        if (sum->rates[i].origin != added->rates[i].origin)
            return false;
    for (uint32_t i = 0; i < sum->count; i++)
        sum->rates[i].rate += added->rates[i].rate;
    sum->propagating = sum->propagating > added->propagating ? sum->propagating : added->propagating;
    return true;
}

/* Recurses no deeper than the tree. */
static void update_node(struct ana_segment_tree *tree, size_t node, const struct ana_propagated_cost *propagated)
{
    struct ana_propagated_cost *held = tree->costs ? tree->costs[node] : NULL;
    bool last = --tree->pending[node] == 0;
    if (propagated && (held || !last) && !add_in_place(held, propagated)) {
        if (!tree->costs)
            tree->costs = xcalloc(2 * (size_t)tree->count, sizeof *tree->costs);
        tree->costs[node] = sum_of(tree->pool, held, propagated);
        pool_release(tree->pool, held);
        held = tree->costs[node];
    }
    if (!last)
        return;
    propagated = held ? held : propagated;
    if (node >= tree->count) {
        tree->release(tree->context, tree, (uint32_t)(node - tree->count), propagated);
    } else {
        update_node(tree, 2 * node + 1, propagated);
        update_node(tree, 2 * node, propagated);
    }
    if (held)
        tree->costs[node] = NULL;
    pool_release(tree->pool, held);
}

void ana_segment_tree_update(struct ana_segment_tree *tree, uint32_t first, uint32_t end,
                             const struct ana_propagated_cost *propagated)
{
    for (size_t low = (size_t)first + tree->count, high = (size_t)end + tree->count; low < high; low /= 2, high /= 2) {
        if (low & 1)
            update_node(tree, low++, propagated);
        if (high & 1)
            update_node(tree, --high, propagated);
    }
}

void ana_segment_tree_start(struct ana_segment_tree *tree, uint32_t wait)
{
    if (tree->pending)
        update_node(tree, (size_t)tree->count + wait, NULL);
    else
        tree->release(tree->context, tree, wait, NULL);
}

void ana_segment_tree_free(struct ana_segment_tree *tree)
{
    free(tree->pending);
    free(tree->costs);
}
