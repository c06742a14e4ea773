/* inheritance.h - passes costs to ranges of a location's waits, and tells when a wait has all of its.
 *
 * A range is held by a few nodes of a binary tree over the waits, so neither its length nor the
 * number of ranges around one wait makes the work quadratic. First expect() every range and seal(), then
 * start(); a wait is released once every range around it has been paid. */
#ifndef ANALYZER_CAUSES_INHERITANCE_H
#define ANALYZER_CAUSES_INHERITANCE_H
#include "pearl/store.h"

/* A cost per tick of waiting, owed to the wait states that a label stands for. */
struct ana_rate {
    double rate;
    uint32_t label;
};

struct ana_legacy {
    double propagating; /* the largest share of a wait that made a message wait */
    uint32_t count;
    struct ana_rate rates[]; /* by ascending label */
};

/* Legacies come and go by the million. From the heap they would fill its scattered holes and miss the cache.
 * A zeroed pool is empty. */
struct ana_legacy_pool {
    ARRAY(void *) slabs;
    size_t left;          /* in the last slab */
    ARRAY(void *) unused; /* lists, by the count of rates */
};

void ana_legacy_pool_free(struct ana_legacy_pool *pool);

struct ana_heirs {
    struct ana_legacy_pool *pool;
    uint32_t count;
    uint32_t *unpaid; /* per node; NULL while no range is expected */
    struct ana_legacy **legacies;
    /* The legacy is NULL if there is none, and is valid during the call. */
    void (*release)(void *context, struct ana_heirs *heirs, uint32_t wait, const struct ana_legacy *legacy);
    void *context;
};

void ana_heirs_expect(struct ana_heirs *heirs, uint32_t first, uint32_t end);
void ana_heirs_seal(struct ana_heirs *heirs);
void ana_heirs_pay(struct ana_heirs *heirs, uint32_t first, uint32_t end, const struct ana_legacy *legacy);
/* Releases a wait if nothing is owed to it. Call it for every wait, from the last to the first. */
void ana_heirs_start(struct ana_heirs *heirs, uint32_t wait);
void ana_heirs_free(struct ana_heirs *heirs);
#endif
