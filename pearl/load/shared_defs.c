/* One traversal of the definitions serves to pack them, to attach to the packed copy and to free them, so that the
 * three cannot disagree. */
#include "pearl/load/shared_defs.h"

enum traversal_action { PACK, ATTACH, FREE_OWN, FREE_ATTACHED };

struct defs_traversal {
    enum traversal_action action;
    byte_array packed;
    const unsigned char *next;
};

/* Returns where the bytes are afterwards. */
static void *visit_block(struct defs_traversal *traversal, const void *bytes, size_t size)
{
    size_t padded = (size + 7) / 8 * 8;
    if (traversal->action == PACK) {
        size_t end = traversal->packed.count + padded;
        array_append(&traversal->packed, bytes, size);
        array_extend(&traversal->packed, end);
    } else if (traversal->action == ATTACH) {
        bytes = traversal->next;
        traversal->next += padded;
    }
    return (void *)bytes;
}

static void visit_value(struct defs_traversal *traversal, void *value, size_t size)
{
    memmove(value, visit_block(traversal, value, size), size);
}
#define VISIT_VALUE(traversal, value) visit_value(traversal, &(value), sizeof(value))

static void visit_text(struct defs_traversal *traversal, const char **text)
{
    size_t size = traversal->action == PACK ? strlen(*text) + 1 : 0;
    VISIT_VALUE(traversal, size);
    *text = visit_block(traversal, *text, size);
}

static void *visit_items(struct defs_traversal *traversal, void *items, size_t *count, size_t item_size)
{
    if (traversal->action == FREE_OWN) {
        free(items);
        return NULL;
    }
    VISIT_VALUE(traversal, *count);
    return visit_block(traversal, items, *count * item_size);
}
/* For items without pointers, which the other ranks use in place. */
#define VISIT_ARRAY(traversal, array) \
    ((array)->items = visit_items(traversal, (array)->items, &(array)->count, sizeof *(array)->items))

static void *copy_items(struct defs_traversal *traversal, void *items, size_t *count, size_t item_size)
{
    if (traversal->action == FREE_OWN || traversal->action == FREE_ATTACHED) {
        free(items);
        *count = 0;
        return NULL;
    }
    const void *packed = visit_items(traversal, items, count, item_size);
    return traversal->action == ATTACH ? memcpy(xcalloc(*count, item_size), packed, *count * item_size) : items;
}
/* For items with pointers, which must be visited next. These tables grow with the program, not with its ranks. */
#define COPY_ARRAY(traversal, array) \
    ((array)->items = copy_items(traversal, (array)->items, &(array)->count, sizeof *(array)->items))

static void visit_ids(struct defs_traversal *traversal, struct pearl_ids *ids)
{
    VISIT_ARRAY(traversal, &ids->small);
    VISIT_VALUE(traversal, ids->large.count);
    ids->large.entries = visit_items(traversal, ids->large.entries, &ids->large.capacity, sizeof *ids->large.entries);
}

static void visit_program(struct defs_traversal *traversal, struct pearl_defs *defs)
{
    COPY_ARRAY(traversal, &defs->regions);
    ARRAY_EACH (region, &defs->regions) {
        visit_text(traversal, &region->name);
        visit_text(traversal, &region->canonical_name);
        visit_text(traversal, &region->file);
    }
    COPY_ARRAY(traversal, &defs->sites);
    ARRAY_EACH (site, &defs->sites)
        visit_text(traversal, &site->file);
    VISIT_ARRAY(traversal, &defs->contexts);
    uint32_t *regions[] = {&defs->flush_region,   &defs->off_region,       &defs->threads_region,
                           &defs->program_region, &defs->to_device_region, &defs->to_host_region};
    for (size_t i = 0; i < LENGTH(regions); i++)
        VISIT_VALUE(traversal, *regions[i]);
    VISIT_VALUE(traversal, defs->attributes);
    VISIT_VALUE(traversal, defs->parameters);
    VISIT_VALUE(traversal, defs->has_attributes);
    VISIT_VALUE(traversal, defs->names_operations);
}

static void visit_counters(struct defs_traversal *traversal, struct pearl_defs *defs)
{
    COPY_ARRAY(traversal, &defs->counters);
    ARRAY_EACH (counter, &defs->counters) {
        visit_text(traversal, &counter->name);
        visit_text(traversal, &counter->description);
        visit_text(traversal, &counter->unit);
    }
    VISIT_ARRAY(traversal, &defs->counter_sets);
    VISIT_ARRAY(traversal, &defs->set_members);
}

static void visit_defs(struct defs_traversal *traversal, struct pearl_defs *defs)
{
    VISIT_VALUE(traversal, defs->ticks_per_second);
    VISIT_VALUE(traversal, defs->origin);
    VISIT_VALUE(traversal, defs->declared_length);
    visit_program(traversal, defs);
    visit_counters(traversal, defs);
    VISIT_ARRAY(traversal, &defs->processes);
    VISIT_ARRAY(traversal, &defs->locations);
    VISIT_ARRAY(traversal, &defs->groups);
    VISIT_ARRAY(traversal, &defs->members);
    VISIT_ARRAY(traversal, &defs->comms);
    VISIT_ARRAY(traversal, &defs->windows);
    VISIT_VALUE(traversal, defs->mpi_process_count);
    VISIT_VALUE(traversal, defs->cpu_thread_count);
    VISIT_VALUE(traversal, defs->world);
    struct pearl_ids *tables[] = {&defs->file_comms, &defs->program_regions, &defs->region_ids,
                                  &defs->site_ids,   &defs->context_ids,     &defs->group_ids,
                                  &defs->comm_ids,   &defs->window_ids,      &defs->counter_set_ids};
    for (size_t i = 0; i < LENGTH(tables); i++)
        visit_ids(traversal, tables[i]);
}

void pearl_share_defs(const struct communicator *world, struct pearl_defs *defs)
{
    if (world->size == 1)
        return;
    struct defs_traversal packing = {.action = PACK};
    if (world->rank == 0)
        visit_defs(&packing, defs);
    defs->shared_copy = communicator_share(world, &packing.packed);
    if (world->rank == 0)
        shared_table_free(&defs->shared_copy);
    else
        visit_defs(&(struct defs_traversal){.action = ATTACH, .next = defs->shared_copy.bytes}, defs);
}

void pearl_free_shared_defs(struct pearl_defs *defs)
{
    visit_defs(&(struct defs_traversal){.action = defs->shared_copy.bytes ? FREE_ATTACHED : FREE_OWN}, defs);
    shared_table_free(&defs->shared_copy);
}
