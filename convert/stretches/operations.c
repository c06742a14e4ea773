#include "convert/stretches/operations.h"

#include "common/sort.h"

/* What has begun and not ended, by the index of its operation. */
struct operations_under_way {
    struct map requests, locks, epochs;
    struct map collectives; /* by thread: the innermost, whose `other` is the one around it plus 1 */
};

uint32_t operations_series(struct stretch_operations *operations, uint64_t key)
{
    uint64_t *index = map_at(&operations->series_by_key, key);
    if (!*index) {
        array_push(&operations->series, (struct series_part){.before.key = key, .end = UINT64_MAX});
        *index = operations->series.count;
    }
    return (uint32_t)*index - 1;
}

static void collect(struct stretch_operations *operations, const byte_array *records, uint32_t thread)
{
    struct journal_step step;
    struct journal_record record = {0};
    const unsigned char *next = records->items, *start = next;
    uint64_t time = 0;
    bool is_partial = false;
    for (enum journal_shape shape;
         next && (shape = journal_next(&next, records->items + records->count, &step, &record)); start = next) {
        time = time_after(time, shape, &step, &record);
        if (shape != JOURNAL_GENERAL || record.type < JOURNAL_FIRST_MPI || record.type > MPI_RECORD_SERIES)
            continue;
        if (record.type != MPI_RECORD_SERIES) {
            array_push(&operations->all,
                       (struct stretch_operation){(unsigned char *)start, time, .thread = thread,
                                                  .size = (uint32_t)(next - start), .fate = FATE_STAYS});
            continue;
        }
        if (!record.fields[0]) {
            operations->partial_lists++;
            is_partial = true;
            continue;
        }
        uint32_t index = operations_series(operations, record.fields[0]);
        struct series_part *series = &operations->series.items[index];
        struct series_count of_thread = series_read(&record);
        series->first = series->next = series->before.count += of_thread.count;
        series->before.latest_tag = of_thread.latest_tag;
        series->before.tag_sum += of_thread.tag_sum;
        series->listed += is_partial;
    }
}

/* The operation that began what this one ends, or NULL if that was before the stretch. */
static struct stretch_operation *follow(struct stretch_operations *operations, struct stretch_operation *end,
                                        struct map *begun, uint64_t key)
{
    uint64_t index;
    bool is_known = map_remove(begun, key, &index);
    end->fate = is_known ? FATE_OF_OTHER : FATE_GOES;
    if (!is_known)
        return NULL;
    end->other = (uint32_t)index;
    operations->all.items[index].is_open = false;
    return &operations->all.items[index];
}

static void complete_receive(struct stretch_operations *operations, uint32_t index, struct map *requests, uint64_t id)
{
    const struct stretch_operation *receive = &operations->all.items[index];
    uint64_t posting;
    if (!map_remove(requests, id, &posting)) {
        operations->series.items[receive->series].first = receive->number + 1;
    } else if (operations->all.items[posting].fate == FATE_UNENDED) {
        operations->all.items[posting].fate = FATE_OF_OTHER;
        operations->all.items[posting].other = index;
    }
}

static void link_operation(struct stretch_operations *operations, uint32_t index, const struct journal_record *record,
                           struct operations_under_way *under_way)
{
    struct stretch_operation *own = &operations->all.items[index], *start;
    const uint64_t *field = record->fields;
    uint64_t *innermost;
    switch (record->type) {
    case MPI_RECORD_ISEND:
        *map_at(&under_way->requests, field[4]) = index;
        break;
    case MPI_RECORD_COLLECTIVE_STARTED:
        *map_at(&under_way->requests, field[3]) = index;
        own->is_open = true;
        break;
    case MPI_RECORD_POSTED:
        *map_at(&under_way->requests, field[0]) = index;
        own->fate = FATE_UNENDED;
        break;
    case MPI_RECORD_IRECV:
        complete_receive(operations, index, &under_way->requests, field[4]);
        break;
    case MPI_RECORD_SENT:
    case MPI_RECORD_CANCELLED:
    case MPI_RECORD_COLLECTIVE_COMPLETED:
        start = follow(operations, own, &under_way->requests,
                       field[record->type == MPI_RECORD_COLLECTIVE_COMPLETED ? 6 : 0]);
        if (start && start->fate == FATE_UNENDED)
            start->fate = FATE_STAYS;
        break;
    case MPI_RECORD_RMA_LOCK:
        *map_at(&under_way->locks, hash_add(hash_add(0, field[0]), field[1])) = index;
        own->fate = FATE_UNENDED;
        break;
    case MPI_RECORD_RMA_UNLOCK:
        if ((start = follow(operations, own, &under_way->locks, hash_add(hash_add(0, field[0]), field[1]))))
            start->fate = FATE_STAYS;
        break;
    case MPI_RECORD_COLLECTIVE:
    case MPI_RECORD_RMA_COLLECTIVE:
        innermost = map_find(&under_way->collectives, own->thread);
        own->other = innermost ? (uint32_t)*innermost + 1 : 0;
        *map_at(&under_way->collectives, own->thread) = index;
        own->is_open = true;
        break;
    case MPI_RECORD_COLLECTIVE_END:
    case MPI_RECORD_RMA_COLLECTIVE_END:
        if ((start = follow(operations, own, &under_way->collectives, own->thread)) && start->other)
            *map_at(&under_way->collectives, own->thread) = start->other - 1;
        break;
    case MPI_RECORD_RMA_GROUP_SYNC:
        if ((own->is_open = series_of(record)))
            *map_at(&under_way->epochs, hash_add(hash_add(0, field[0]), field[3])) = index;
        else
            follow(operations, own, &under_way->epochs, hash_add(hash_add(0, field[0]), field[3]));
        break;
    default:
        break;
    }
}

static void add_tag(struct series_part *series, uint32_t hash)
{
    uint32_t sum = series->tag_sums.count ? *array_last(&series->tag_sums) : series->before.tag_sum;
    while (series->tag_sums.count < series->next - series->before.count)
        array_push(&series->tag_sums, sum);
    array_push(&series->tag_sums, sum + hash);
}

/* A probe has the number of the receive that it announces. */
static void number_operation(struct stretch_operations *operations, struct stretch_operation *own,
                             struct journal_record *record)
{
    bool is_probe = record->type == MPI_RECORD_PROBED;
    if (is_probe)
        record->type = MPI_RECORD_RECV;
    if (!series_of(record))
        return;
    own->fate = FATE_OF_SERIES;
    own->series = operations_series(operations, series_of(record));
    struct series_part *series = &operations->series.items[own->series];
    if (!is_probe && series_tag_hash(record))
        add_tag(series, series_tag_hash(record));
    own->number = series->next;
    series->next += !is_probe;
}

static uint64_t time_of_operation(const void *operation, const void *context)
{
    (void)context;
    return ((const struct stretch_operation *)operation)->time;
}

struct stretch_operations operations_find(const struct common_stretches *stretches, size_t process, uint32_t threads,
                                          size_t span)
{
    struct stretch_operations operations = {0};
    struct operations_under_way under_way = {0};
    struct journal_record record = {0};
    for (uint32_t thread = 0; thread < threads; thread++)
        collect(&operations, &cut_records(stretches, process, thread)[span], thread);
    stable_sort_array(&operations.all, time_of_operation, NULL);
    for (uint32_t i = 0; i < operations.all.count; i++) {
        struct stretch_operation *own = &operations.all.items[i];
        const unsigned char *bytes = own->bytes;
        journal_get_general(&bytes, bytes + own->size, &record);
        number_operation(&operations, own, &record);
        link_operation(&operations, i, &record, &under_way);
    }
    ARRAY_EACH (own, &operations.all)
        if (own->is_open && own->number < operations.series.items[own->series].end)
            operations.series.items[own->series].end = own->number;
    ARRAY_EACH (series, &operations.series) {
        series->end = series->next < series->end ? series->next : series->end;
        if (series->listed <
            operations.partial_lists) /* another thread may have had some, so the numbers are unknown */
            series->first = UINT64_MAX;
    }
    map_free(&under_way.requests);
    map_free(&under_way.locks);
    map_free(&under_way.epochs);
    map_free(&under_way.collectives);
    return operations;
}

void operations_free(struct stretch_operations *operations)
{
    ARRAY_EACH (series, &operations->series)
        array_free(&series->tag_sums);
    array_free(&operations->all);
    array_free(&operations->series);
    map_free(&operations->series_by_key);
}
