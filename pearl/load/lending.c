/* One walk over the definitions serves to pack, to borrow and to free them, so that the three cannot disagree. */
#include "pearl/load/lending.h"

enum action { PACK, BORROW, FREE_OWN, FREE_BORROWED };

struct walk {
    enum action action;
    byte_array packed;
    const unsigned char *next;
};

/* Returns where the bytes are afterwards. */
static void *pass_block(struct walk *walk, const void *bytes, size_t size)
{
    size_t padded = (size + 7) / 8 * 8;
    if (walk->action == PACK) {
        size_t end = walk->packed.count + padded;
        array_append(&walk->packed, bytes, size);
        array_extend(&walk->packed, end);
    } else if (walk->action == BORROW) {
        bytes = walk->next;
        walk->next += padded;
    }
    return (void *)bytes;
}

static void pass_value(struct walk *walk, void *value, size_t size)
{
    memmove(value, pass_block(walk, value, size), size);
}
#define PASS_VALUE(walk, value) pass_value(walk, &(value), sizeof(value))

static void pass_text(struct walk *walk, const char **text)
{
    size_t size = walk->action == PACK ? strlen(*text) + 1 : 0;
    PASS_VALUE(walk, size);
    *text = pass_block(walk, *text, size);
}

static void *pass_items(struct walk *walk, void *items, size_t *count, size_t item_size)
{
    if (walk->action == FREE_OWN) {
        free(items);
        return NULL;
    }
    PASS_VALUE(walk, *count);
    return pass_block(walk, items, *count * item_size);
}
/* For items without pointers, which a borrower uses in place. */
#define PASS_ARRAY(walk, array) \
    ((array)->items = pass_items(walk, (array)->items, &(array)->count, sizeof *(array)->items))

static void *copy_items(struct walk *walk, void *items, size_t *count, size_t item_size)
{
    if (walk->action >= FREE_OWN) {
        free(items);
        *count = 0;
        return NULL;
    }
    const void *packed = pass_items(walk, items, count, item_size);
    return walk->action == BORROW ? memcpy(xcalloc(*count, item_size), packed, *count * item_size) : items;
}
/* For items with pointers, which must be passed next. These tables grow with the program, not with its ranks. */
#define COPY_ARRAY(walk, array) \
    ((array)->items = copy_items(walk, (array)->items, &(array)->count, sizeof *(array)->items))

static void pass_ids(struct walk *walk, struct pearl_ids *ids)
{
    PASS_ARRAY(walk, &ids->small);
    PASS_VALUE(walk, ids->large.count);
    ids->large.entries = pass_items(walk, ids->large.entries, &ids->large.capacity, sizeof *ids->large.entries);
}

static void pass_program(struct walk *walk, struct pearl_defs *defs)
{
    COPY_ARRAY(walk, &defs->regions);
    ARRAY_EACH (region, &defs->regions) {
        pass_text(walk, &region->name);
        pass_text(walk, &region->canonical_name);
        pass_text(walk, &region->file);
    }
    COPY_ARRAY(walk, &defs->sites);
    ARRAY_EACH (site, &defs->sites)
        pass_text(walk, &site->file);
    PASS_ARRAY(walk, &defs->contexts);
    uint32_t *regions[] = {&defs->flush_region, &defs->off_region, &defs->threads_region, &defs->program_region};
    for (size_t i = 0; i < LENGTH(regions); i++)
        PASS_VALUE(walk, *regions[i]);
    PASS_VALUE(walk, defs->attributes);
    PASS_VALUE(walk, defs->has_attributes);
}

static void pass_counters(struct walk *walk, struct pearl_defs *defs)
{
    COPY_ARRAY(walk, &defs->counters);
    ARRAY_EACH (counter, &defs->counters) {
        pass_text(walk, &counter->name);
        pass_text(walk, &counter->description);
        pass_text(walk, &counter->unit);
    }
    PASS_ARRAY(walk, &defs->counter_sets);
    PASS_ARRAY(walk, &defs->set_members);
}

static void pass_defs(struct walk *walk, struct pearl_defs *defs)
{
    PASS_VALUE(walk, defs->ticks_per_second);
    PASS_VALUE(walk, defs->origin);
    PASS_VALUE(walk, defs->declared_length);
    pass_program(walk, defs);
    pass_counters(walk, defs);
    PASS_ARRAY(walk, &defs->processes);
    PASS_ARRAY(walk, &defs->locations);
    PASS_ARRAY(walk, &defs->groups);
    PASS_ARRAY(walk, &defs->members);
    PASS_ARRAY(walk, &defs->comms);
    PASS_ARRAY(walk, &defs->windows);
    PASS_VALUE(walk, defs->mpi_process_count);
    PASS_VALUE(walk, defs->cpu_thread_count);
    PASS_VALUE(walk, defs->world);
    struct pearl_ids *tables[] = {&defs->file_comms, &defs->program_regions, &defs->region_ids,
                                  &defs->site_ids,   &defs->context_ids,     &defs->group_ids,
                                  &defs->comm_ids,   &defs->window_ids,      &defs->counter_set_ids};
    for (size_t i = 0; i < LENGTH(tables); i++)
        pass_ids(walk, tables[i]);
}

void pearl_lend_defs(const struct communicator *world, struct pearl_defs *defs)
{
    if (world->size == 1)
        return;
    struct walk packing = {.action = PACK};
    if (world->rank == 0)
        pass_defs(&packing, defs);
    defs->lender = communicator_share(world, &packing.packed);
    if (world->rank == 0)
        shared_table_free(&defs->lender);
    else
        pass_defs(&(struct walk){.action = BORROW, .next = defs->lender.bytes}, defs);
}

void pearl_free_lendable(struct pearl_defs *defs)
{
    pass_defs(&(struct walk){.action = defs->lender.bytes ? FREE_BORROWED : FREE_OWN}, defs);
    shared_table_free(&defs->lender);
}
