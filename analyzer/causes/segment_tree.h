/* segment_tree.h - a segment tree over one location's waits, which adds propagated costs to ranges of them and tells
 * when a wait has all of its costs. A range is held by a few nodes, so neither its length nor the number of ranges
 * around one wait makes the work quadratic.
 *
 * First call expect() for every range, then seal(), and then update() for every range and start() for every wait. A
 * wait is released once it has been started and every range around it has been updated. */
#ifndef ANALYZER_CAUSES_SEGMENT_TREE_H
#define ANALYZER_CAUSES_SEGMENT_TREE_H
#include "pearl/store.h"

/* A cost per tick of waiting. Its origin is the waiting at the end of the chain; delay.c numbers those. */
struct ana_cost_rate {
    double rate;
    uint32_t origin;
};

/* What a wait costs beyond its own time, because it made others wait. */
struct ana_propagated_cost {
    double propagating; /* the largest fraction of a wait that made a message wait */
    uint32_t count;
    struct ana_cost_rate rates[]; /* by ascending origin */
};

/* Propagated costs come and go by the million. From the heap they would fill its scattered holes and miss the cache,
 * so they come from slabs with free lists. A zeroed pool is empty. */
struct ana_cost_pool {
    ARRAY(void *) slabs;
    size_t left;          /* in the last slab */
    ARRAY(void *) unused; /* lists, by the count of rates */
};

void ana_cost_pool_free(struct ana_cost_pool *pool);

struct ana_segment_tree {
    struct ana_cost_pool *pool;
    uint32_t count;
    uint32_t *pending;                  /* per node; NULL while no range is expected */
    struct ana_propagated_cost **costs; /* per node; NULL until one has to keep a cost for a further update */
    /* `propagated` is NULL if there is no cost, and is valid during the call. */
    void (*release)(void *context, struct ana_segment_tree *tree, uint32_t wait,
                    const struct ana_propagated_cost *propagated);
    void *context;
};

void ana_segment_tree_expect(struct ana_segment_tree *tree, uint32_t first, uint32_t end);
void ana_segment_tree_seal(struct ana_segment_tree *tree);
void ana_segment_tree_update(struct ana_segment_tree *tree, uint32_t first, uint32_t end,
                             const struct ana_propagated_cost *propagated);
/* Releases a wait if no update is pending for it. Call it for every wait, from the last to the first. */
void ana_segment_tree_start(struct ana_segment_tree *tree, uint32_t wait);
void ana_segment_tree_free(struct ana_segment_tree *tree);
#endif
