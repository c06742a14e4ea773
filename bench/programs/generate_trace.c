/* Writes traces of shapes that are hard for an analyzer. Usage: generate_trace DIRECTORY SHAPE RANKS SIZE.
 *   ring      SIZE steps of a halo exchange, with a reduction every tenth
 *   master    rank 0 serves every other rank, SIZE times
 *   pipeline  SIZE items pass through all ranks
 *   rare      each rank talks to its neighbour in each of SIZE steps, and once to each other rank at the end
 *   comms     each of SIZE steps reduces on a new communicator
 *   paths     SIZE call paths, with a reduction after every hundred
 *   deep      one recursion of depth SIZE
 * Steps have fixed slots in time, and a rank computes for a pseudo-random part of each, so no clock is violated. */
#include <otf2/otf2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAIN, COMPUTE, INIT, FINALIZE, SEND, RECV, ISEND, IRECV, WAITALL, ALLREDUCE, FIRST_FUNCTION, FUNCTIONS = 100 };
enum { SLOT = 10000 };

static const char *const names[] = {"main",     "compute",   "MPI_Init",  "MPI_Finalize", "MPI_Send",
                                    "MPI_Recv", "MPI_Isend", "MPI_Irecv", "MPI_Waitall",  "MPI_Allreduce"};
static OTF2_EvtWriter *out;
static uint32_t rank, ranks;
static uint64_t size, now, request;

static void enter(uint32_t region)
{
    OTF2_EvtWriter_Enter(out, NULL, now += 10, region);
}

static void leave(uint32_t region)
{
    OTF2_EvtWriter_Leave(out, NULL, now += 10, region);
}

static void wait_for_slot(uint64_t slot)
{
    now = now > slot * SLOT ? now : slot * SLOT;
}

static void compute(uint64_t slot)
{
    wait_for_slot(slot);
    enter(COMPUTE);
    now += (slot * 7919 + rank * 104729ULL) * 2654435761U % (SLOT / 2);
    leave(COMPUTE);
}

static void send(uint32_t to)
{
    enter(SEND);
    OTF2_EvtWriter_MpiSend(out, NULL, now, to, 0, 0, 8);
    leave(SEND);
}

/* The message was sent before `slot` begins. */
static void receive(uint32_t from, uint64_t slot)
{
    enter(RECV);
    wait_for_slot(slot);
    OTF2_EvtWriter_MpiRecv(out, NULL, now, from, 0, 0, 8);
    leave(RECV);
}

static void reduce(uint32_t comm, uint64_t slot)
{
    enter(ALLREDUCE);
    OTF2_EvtWriter_MpiCollectiveBegin(out, NULL, now);
    wait_for_slot(slot);
    OTF2_EvtWriter_MpiCollectiveEnd(out, NULL, now, OTF2_COLLECTIVE_OP_ALLREDUCE, comm, OTF2_COLLECTIVE_ROOT_NONE, 8,
                                    8);
    leave(ALLREDUCE);
}

static void exchange(uint32_t distance, uint64_t slot)
{
    uint32_t peers[] = {(rank + distance) % ranks, (rank + ranks - distance) % ranks};
    for (uint32_t side = 0; side < 2; side++) {
        enter(IRECV);
        OTF2_EvtWriter_MpiIrecvRequest(out, NULL, now, request + side);
        leave(IRECV);
        enter(ISEND);
        OTF2_EvtWriter_MpiIsend(out, NULL, now, peers[side], 0, side, 8, request + 2 + side);
        leave(ISEND);
    }
    enter(WAITALL);
    wait_for_slot(slot);
    for (uint32_t side = 0; side < 2; side++) {
        OTF2_EvtWriter_MpiIrecv(out, NULL, now, peers[!side], 0, side, 8, request + side);
        OTF2_EvtWriter_MpiIsendComplete(out, NULL, now, request + 2 + side);
    }
    leave(WAITALL);
    request += 4;
}

/* Each shape returns the slot before which all ranks are done. */

static uint64_t ring(void)
{
    for (uint64_t step = 1; step <= size; step++) {
        compute(step);
        exchange(1, step + 1);
        if (step % 10 == 0)
            reduce(0, step + 1);
    }
    return size + 2;
}

static uint64_t master(void)
{
    for (uint64_t round = 0; round < size; round++)
        for (uint32_t worker = rank ? rank : 1; worker < (rank ? rank + 1 : ranks); worker++) {
            uint64_t slot = 1 + 2 * (round * ranks + worker);
            if (rank) {
                receive(0, slot + 1);
                compute(slot + 1);
                send(0);
            } else {
                compute(slot);
                send(worker);
                receive(worker, slot + 2);
            }
        }
    return 2 * size * ranks + 3;
}

static uint64_t pipeline(void)
{
    for (uint64_t item = 0; item < size; item++) {
        if (rank)
            receive(rank - 1, 1 + item + rank);
        compute(1 + item + rank);
        if (rank + 1 < ranks)
            send(rank + 1);
    }
    return size + ranks + 2;
}

static uint64_t rare(void)
{
    for (uint64_t step = 1; step < size + ranks / 2; step++) {
        compute(step);
        exchange(step > size ? (uint32_t)(step - size + 1) : 1, step + 1);
    }
    return size + ranks;
}

static uint64_t comms(void)
{
    for (uint64_t step = 1; step <= size; step++) {
        compute(step);
        reduce((uint32_t)step, step + 1);
    }
    return size + 2;
}

static uint64_t paths(void)
{
    uint64_t steps = size / FUNCTIONS;
    for (uint64_t step = 1; step <= steps; step++) {
        uint32_t digits[] = {step % FUNCTIONS, step / FUNCTIONS % FUNCTIONS, step / FUNCTIONS / FUNCTIONS % FUNCTIONS};
        for (int i = 3; i--;)
            enter(FIRST_FUNCTION + digits[i]);
        for (uint32_t function = FIRST_FUNCTION; function < FIRST_FUNCTION + FUNCTIONS; function++) {
            enter(function);
            leave(function);
        }
        compute(step);
        reduce(0, step + 1);
        for (int i = 0; i < 3; i++)
            leave(FIRST_FUNCTION + digits[i]);
    }
    return steps + 2;
}

static uint64_t deep(void)
{
    for (uint64_t depth = 0; depth < size; depth++)
        enter(COMPUTE);
    for (uint64_t depth = 0; depth < size; depth++)
        leave(COMPUTE);
    return now / SLOT + 1;
}

static void write_definitions(OTF2_GlobalDefWriter *writer, const uint64_t *counts, uint64_t comm_count)
{
    enum { NO_TEXT = FIRST_FUNCTION + FUNCTIONS, MPI_TEXT };
    uint64_t *members = calloc(ranks, sizeof *members);
    OTF2_GlobalDefWriter_WriteClockProperties(writer, 1000000000, 0, now + SLOT, 0);
    for (uint32_t id = 0; id <= MPI_TEXT; id++) {
        char numbered[16];
        snprintf(numbered, sizeof numbered, "f%u", id);
        OTF2_GlobalDefWriter_WriteString(writer, id,
                                         id < FIRST_FUNCTION ? names[id]
                                         : id < NO_TEXT      ? numbered
                                         : id == NO_TEXT     ? ""
                                                             : "MPI");
    }
    for (uint32_t id = 0; id < NO_TEXT; id++) {
        bool is_mpi = id >= INIT && id < FIRST_FUNCTION;
        OTF2_RegionRole role = id == ALLREDUCE             ? OTF2_REGION_ROLE_COLL_ALL2ALL
                               : id >= SEND && id <= IRECV ? OTF2_REGION_ROLE_POINT2POINT
                                                           : OTF2_REGION_ROLE_FUNCTION;
        OTF2_GlobalDefWriter_WriteRegion(writer, id, id, id, NO_TEXT, role,
                                         is_mpi ? OTF2_PARADIGM_MPI : OTF2_PARADIGM_COMPILER, OTF2_REGION_FLAG_NONE,
                                         is_mpi ? MPI_TEXT : NO_TEXT, 0, 0);
    }
    OTF2_GlobalDefWriter_WriteSystemTreeNode(writer, 0, NO_TEXT, NO_TEXT, OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    for (uint32_t id = 0; id < ranks; id++) {
        members[id] = id;
        OTF2_GlobalDefWriter_WriteLocationGroup(writer, id, NO_TEXT, OTF2_LOCATION_GROUP_TYPE_PROCESS, 0,
                                                OTF2_UNDEFINED_LOCATION_GROUP);
        OTF2_GlobalDefWriter_WriteLocation(writer, id, NO_TEXT, OTF2_LOCATION_TYPE_CPU_THREAD, counts[id], id);
    }
    for (uint32_t id = 0; id < 2; id++)
        OTF2_GlobalDefWriter_WriteGroup(writer, id, NO_TEXT,
                                        id ? OTF2_GROUP_TYPE_COMM_GROUP : OTF2_GROUP_TYPE_COMM_LOCATIONS,
                                        OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE, ranks, members);
    for (uint32_t id = 0; id < comm_count; id++)
        OTF2_GlobalDefWriter_WriteComm(writer, id, NO_TEXT, 1, id ? 0 : OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
    free(members);
}

static OTF2_FlushType flush(void *data, OTF2_FileType type, OTF2_LocationRef location, void *writer, bool final)
{
    (void)data, (void)type, (void)location, (void)writer, (void) final;
    return OTF2_FLUSH;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        uint64_t (*write)(void);
    } shapes[] = {{"ring", ring},   {"master", master}, {"pipeline", pipeline}, {"rare", rare},
                  {"comms", comms}, {"paths", paths},   {"deep", deep}};
    uint64_t (*shape)(void) = NULL;
    for (size_t i = 0; argc == 5 && i < sizeof shapes / sizeof *shapes; i++)
        shape = strcmp(argv[2], shapes[i].name) ? shape : shapes[i].write;
    if (!shape || !(ranks = (uint32_t)strtoul(argv[3], NULL, 10)))
        return 2;
    size = strtoull(argv[4], NULL, 10);

    static const OTF2_FlushCallbacks callbacks = {.otf2_pre_flush = flush};
    OTF2_Archive *archive =
        OTF2_Archive_Open(argv[1], "traces", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                          OTF2_CHUNK_SIZE_MIN + 10ULL * ranks, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    OTF2_Archive_SetFlushCallbacks(archive, &callbacks, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive);
    OTF2_Archive_OpenEvtFiles(archive);
    OTF2_Archive_OpenDefFiles(archive);
    uint64_t *counts = calloc(ranks, sizeof *counts), total = 0;
    for (rank = 0; rank < ranks; total += counts[rank++]) {
        out = OTF2_Archive_GetEvtWriter(archive, rank);
        now = request = 0;
        enter(MAIN);
        enter(INIT);
        leave(INIT);
        uint64_t end = shape();
        enter(FINALIZE);
        wait_for_slot(end);
        leave(FINALIZE);
        leave(MAIN);
        OTF2_EvtWriter_GetNumberOfEvents(out, &counts[rank]);
        OTF2_Archive_CloseEvtWriter(archive, out);
        OTF2_Archive_CloseDefWriter(archive, OTF2_Archive_GetDefWriter(archive, rank));
    }
    OTF2_Archive_CloseEvtFiles(archive);
    OTF2_Archive_CloseDefFiles(archive);
    write_definitions(OTF2_Archive_GetGlobalDefWriter(archive), counts, shape == comms ? size + 1 : 1);
    free(counts);
    printf("events %lu\n", total);
    return OTF2_Archive_Close(archive) != OTF2_SUCCESS;
}
