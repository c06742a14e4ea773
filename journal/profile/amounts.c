/* Adds to a profile what the adapters' records count: bytes, messages, transfers, allocations and counters. */
#include "journal/devices.h"
#include "journal/mpi.h"
#include "journal/profile/profile.h"

/* What the record would take in a trace. */
enum { MESSAGE_BYTES = 10, TRANSFER_BYTES = 22, ALLOCATION_BYTES = 22, READING_BYTES = 6, OPERATION_TRACE_BYTES = 30 };

static void add(struct profile *profile, uint32_t node, unsigned amount, uint64_t value)
{
    if (!value)
        return;
    uint32_t child = profile_child(profile, node, NODE_AMOUNT, amount);
    uint64_t *sum = &profile_nodes(profile)[child].sum;
    if (child)
        *sum = amount != AMOUNT_HIGH_WATER ? *sum + value : value > *sum ? value : *sum;
}

static unsigned size_class(uint64_t bytes)
{
    unsigned class = 0;
    for (uint64_t limit = 64; bytes > limit && class + 1 < SIZE_CLASSES; limit *= 16)
        class ++;
    return class;
}

static void count_traffic(struct profile *profile, uint32_t node, struct mpi_traffic traffic)
{
    static const struct {
        enum amount out, in;
    } amounts[] = {
        [MPI_TRAFFIC_SEND] = {AMOUNT_SENT, AMOUNT_RECEIVED},
        [MPI_TRAFFIC_RECV] = {AMOUNT_SENT, AMOUNT_RECEIVED},
        [MPI_TRAFFIC_COLLECTIVE] = {AMOUNT_COLLECTIVE_OUT, AMOUNT_COLLECTIVE_IN},
        [MPI_TRAFFIC_RMA] = {AMOUNT_PUT, AMOUNT_GOT},
        [MPI_TRAFFIC_FILE] = {AMOUNT_WRITTEN, AMOUNT_READ},
    };
    if (traffic.kind == MPI_TRAFFIC_NONE)
        return;
    add(profile, node, amounts[traffic.kind].out, traffic.out);
    add(profile, node, amounts[traffic.kind].in, traffic.in);
    add(profile, node, AMOUNT_TRANSFERS, traffic.kind == MPI_TRAFFIC_FILE);
    if (traffic.kind == MPI_TRAFFIC_SEND)
        add(profile, node, AMOUNT_SIZE_CLASS + size_class(traffic.out), 1);
}

static void count_io(struct profile *profile, uint32_t node, const uint64_t *fields)
{
    uint64_t kind = extras_io_is_transfer(fields[1]) ? fields[1] : EXTRAS_IO_OTHER;
    uint32_t child = profile_child(profile, 0, NODE_FILE, profile_file_key(fields[0], kind));
    struct profile_node *file = &profile_nodes(profile)[child];
    if (!child)
        return;
    file->count++;
    file->sum += fields[2];
    file->most += fields[3];
    if (kind == EXTRAS_IO_OTHER)
        return;
    add(profile, node, kind == EXTRAS_IO_READ ? AMOUNT_READ : AMOUNT_WRITTEN, fields[2]);
    add(profile, node, AMOUNT_TRANSFERS, 1);
}

static void count_operation(struct profile *profile, const uint64_t *fields)
{
    uint64_t key = profile_device_key(fields[OPERATION_DEVICE], fields[OPERATION_STREAM], fields[OPERATION_REGION]);
    uint64_t ns = fields[OPERATION_NANOSECONDS];
    uint32_t child = profile_child(profile, 0, NODE_DEVICE, key);
    struct profile_node *node = &profile_nodes(profile)[child];
    if (!child)
        return;
    node->count++;
    node->sum += ns;
    node->least = ns < node->least ? ns : node->least;
    node->most = ns > node->most ? ns : node->most;
}

void profile_count(struct profile *profile, uint32_t node, const struct journal_record *record)
{
    uint64_t *trace_bytes = &profile_state(profile)->trace_bytes;
    struct extras_allocations allocations;
    if (record->type == EXTRAS_COUNTERS) {
        for (unsigned i = 0; i < record->count && i < EXTRAS_MOST_COUNTERS; i++)
            add(profile, node, AMOUNT_COUNTER + i, record->fields[i]);
        *trace_bytes += READING_BYTES * (record->count + 1);
    } else if (record->type == EXTRAS_IO) {
        count_io(profile, node, record->fields);
        *trace_bytes += TRANSFER_BYTES;
    } else if (record->type == EXTRAS_ALLOCATIONS && record->blob_size == sizeof allocations) {
        memcpy(&allocations, record->blob, sizeof allocations);
        add(profile, node, AMOUNT_ALLOCATIONS, allocations.count);
        add(profile, node, AMOUNT_ALLOCATED, allocations.bytes);
        add(profile, node, AMOUNT_HIGH_WATER, allocations.high_water);
        *trace_bytes += ALLOCATION_BYTES;
    } else if (record->type == DEVICES_OPERATION && record->count > OPERATION_END) {
        count_operation(profile, record->fields);
        *trace_bytes += OPERATION_TRACE_BYTES;
    } else {
        count_traffic(profile, node, mpi_traffic(record));
        *trace_bytes += MESSAGE_BYTES;
    }
}
