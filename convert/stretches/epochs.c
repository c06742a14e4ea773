#include "convert/stretches/epochs.h"

static struct series_part *series_with(struct stretch_operations *operations, struct series_name epochs,
                                       uint32_t member)
{
    enum series_kind kind = epochs.tag == MPI_EPOCH_ACCESS ? SERIES_SENDS : SERIES_RECEIVES;
    uint32_t index = operations_series(operations, series_key((struct series_name){kind, epochs.scope, member, 0}));
    return &operations->series.items[index];
}

/* Sets *epochs to the name of its series. */
static bool begins_epoch(const struct stretch_operations *operations, const struct stretch_operation *own,
                         struct series_name *epochs)
{
    if (own->fate != FATE_OF_SERIES)
        return false;
    *epochs = series_name(operations->series.items[own->series].before.key);
    return series_is_of_epochs(*epochs);
}

void epochs_add_series(struct stretch_operations *operations, const struct process_scopes *scopes)
{
    size_t of_journal = operations->series.count;
    struct series_name epochs;
    for (size_t i = 0; i < of_journal; i++) {
        struct series_count before = operations->series.items[i].before;
        if (!series_is_of_epochs(epochs = series_name(before.key)))
            continue;
        ARRAY_EACH (member, scopes_group(scopes, epochs.peer)) {
            struct series_part *part = series_with(operations, epochs, *member);
            part->next = part->before.count += before.count;
            part->first = operations->partial_lists ? UINT64_MAX : part->next; /* another group may have had it too */
        }
    }
    ARRAY_EACH (own, &operations->all) {
        if (!begins_epoch(operations, own, &epochs))
            continue;
        ARRAY_EACH (member, scopes_group(scopes, epochs.peer)) {
            struct series_part *part = series_with(operations, epochs, *member);
            if (own->is_open && part->next < part->end)
                part->end = part->next;
            part->next++;
        }
    }
    for (struct series_part *part = operations->series.items + of_journal;
         part < operations->series.items + operations->series.count; part++)
        part->end = part->next < part->end ? part->next : part->end;
}

struct narrowed_epochs epochs_decide(struct stretch_operations *operations, const struct process_scopes *scopes)
{
    struct narrowed_epochs narrowed = {0};
    struct series_name epochs;
    world_ranks staying = {0};
    ARRAY_EACH (part, &operations->series)
        part->next = part->before.count;
    ARRAY_EACH (own, &operations->all) {
        if (!begins_epoch(operations, own, &epochs))
            continue;
        const world_ranks *group = scopes_group(scopes, epochs.peer);
        staying.count = 0;
        ARRAY_EACH (member, group) {
            struct series_part *part = series_with(operations, epochs, *member);
            if (part->next >= part->first && part->next < part->end)
                array_push(&staying, *member);
            part->next++;
        }
        own->fate = staying.count ? FATE_STAYS : FATE_GOES;
        if (staying.count && staying.count < group->count) {
            *map_at(&narrowed.by_operation, (uint64_t)(own - operations->all.items)) = narrowed.groups.count;
            array_push(&narrowed.groups, staying);
            staying = (world_ranks){0};
        }
    }
    array_free(&staying);
    return narrowed;
}

static void append_with_members(byte_array *records, const struct stretch_operation *own, const world_ranks *members)
{
    unsigned char head[2 + (JOURNAL_MAX_FIELDS + 1) * 10];
    struct journal_record record = {0};
    const unsigned char *bytes = own->bytes;
    size_t size = members->count * sizeof *members->items;
    journal_get_general(&bytes, bytes + own->size, &record);
    unsigned char *end =
        journal_put_number(journal_put_fields(head, record.type, record.count, record.fields, true), size);
    array_append(records, head, (size_t)(end - head));
    array_append(records, members->items, size);
}

void epochs_rewrite(const struct stretch_operations *operations, const struct narrowed_epochs *narrowed,
                    uint32_t thread, byte_array *records)
{
    byte_array rewritten = {0};
    const unsigned char *done = records->items;
    for (uint32_t i = 0; narrowed->groups.count && i < operations->all.count; i++) {
        const struct stretch_operation *own = &operations->all.items[i];
        const uint64_t *group = map_find(&narrowed->by_operation, own->fate == FATE_OF_OTHER ? own->other : i);
        if (own->thread != thread || !group || own->bytes < done)
            continue;
        array_append(&rewritten, done, (size_t)(own->bytes - done));
        append_with_members(&rewritten, own, &narrowed->groups.items[*group]);
        done = own->bytes + own->size;
    }
    if (!rewritten.count)
        return;
    array_append(&rewritten, done, (size_t)(records->items + records->count - done));
    array_free(records);
    *records = rewritten;
}

void epochs_free(struct narrowed_epochs *narrowed)
{
    ARRAY_EACH (group, &narrowed->groups)
        array_free(group);
    array_free(&narrowed->groups);
    map_free(&narrowed->by_operation);
}
