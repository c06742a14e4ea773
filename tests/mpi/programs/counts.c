/* Three ranks, whose messages, bytes and operations the test knows exactly. It prints the error codes that it gets. */
#include "scenes.h"

static int out[64], in[64];
static const int counts[3] = {1, 2, 3}, places[3] = {0, 8, 16};

static SCENE collectives(void)
{
    int own[3] = {rank + 1, rank + 1, rank + 1}, bytes[3] = {0, 32, 64};
    MPI_Datatype types[3] = {MPI_INT, MPI_INT, MPI_INT};
    MPI_Bcast(in, 2, MPI_INT, 1, WORLD);
    MPI_Scatter(out, 2, MPI_INT, in, 2, MPI_INT, 1, WORLD);
    MPI_Scatterv(out, rank == 1 ? counts : NULL, places, MPI_INT, in, rank + 1, MPI_INT, 1, WORLD);
    MPI_Reduce(out, in, 2, MPI_INT, MPI_SUM, 1, WORLD);
    MPI_Gather(out, 2, MPI_INT, in, 2, rank == 1 ? MPI_INT : MPI_DATATYPE_NULL, 1, WORLD);
    MPI_Gatherv(out, rank + 1, MPI_INT, in, rank == 1 ? counts : NULL, places, MPI_INT, 1, WORLD);
    MPI_Allreduce(out, in, 2, MPI_INT, MPI_SUM, WORLD);
    MPI_Allgather(out, 2, MPI_INT, in, 2, MPI_INT, WORLD);
    MPI_Allgatherv(out, rank + 1, MPI_INT, in, counts, places, MPI_INT, WORLD);
    MPI_Alltoall(out, 2, MPI_INT, in, 2, MPI_INT, WORLD);
    MPI_Alltoallv(out, own, places, MPI_INT, in, counts, places, MPI_INT, WORLD);
    MPI_Alltoallw(out, own, bytes, types, in, counts, bytes, types, WORLD);
    MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, WORLD);
    MPI_Reduce_scatter_block(out, in, 2, MPI_INT, MPI_SUM, WORLD);
    MPI_Scan(out, in, 2, MPI_INT, MPI_SUM, WORLD);
    MPI_Exscan(out, in, 2, MPI_INT, MPI_SUM, WORLD);
}

static SCENE in_place(void)
{
    MPI_Allreduce(MPI_IN_PLACE, in, 2, MPI_INT, MPI_SUM, WORLD);
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, counts, places, MPI_INT, WORLD);
    MPI_Gather(rank == 1 ? MPI_IN_PLACE : out, 2, MPI_INT, in, 2, MPI_INT, 1, WORLD);
    MPI_Scatter(out, 2, MPI_INT, rank == 1 ? MPI_IN_PLACE : in, 2, MPI_INT, 1, WORLD);
}

/* Rank 0 against ranks 1 and 2. */
static SCENE intercommunicators(void)
{
    MPI_Comm half, inter, copy, merged;
    MPI_Comm_split(WORLD, rank > 0, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, !rank, 1, &inter);
    MPI_Comm_dup(inter, &copy);
    MPI_Bcast(in, 2, MPI_INT, rank == 0 ? 1 : rank == 2 ? MPI_ROOT : MPI_PROC_NULL, copy);
    MPI_Allreduce(out, in, 2, MPI_INT, MPI_SUM, inter);
    MPI_Intercomm_merge(copy, rank == 0, &merged);
    MPI_Comm_set_name(merged, "merged");
    MPI_Barrier(merged);
}

static SCENE grid(void)
{
    MPI_Comm plane, row;
    MPI_Cart_create(WORLD, 2, (int[]){3, 1}, (int[]){0, 0}, 0, &plane);
    MPI_Comm_set_name(plane, "plane");
    MPI_Neighbor_allgather(out, 2, MPI_INT, in, 2, MPI_INT, plane);
    MPI_Cart_sub(plane, (int[]){0, 1}, &row);
    MPI_Barrier(row);
}

/* The type and the communicator are gone before the messages complete; the small sends share one handle. */
static SCENE freed_early(void)
{
    MPI_Comm copy;
    MPI_Datatype triple;
    MPI_Request requests[40];
    MPI_Comm_dup(WORLD, &copy);
    MPI_Type_contiguous(3, MPI_INT, &triple);
    MPI_Type_commit(&triple);
    for (int i = 0; i < 20; i++) {
        MPI_Irecv(&in[3 * i], 1, triple, MPI_ANY_SOURCE, i, copy, &requests[i]);
        MPI_Isend(out, 1, triple, (rank + 1) % size, i, copy, &requests[20 + i]);
    }
    MPI_Type_free(&triple);
    MPI_Comm_free(&copy);
    for (int i = 40; i--;)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
}

static SCENE nothing_sent(void)
{
    MPI_Request request;
    MPI_Status status;
    int cancelled;
    MPI_Sendrecv(out, 1, MPI_INT, MPI_PROC_NULL, 0, in, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &status);
    MPI_Irecv(in, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
    MPI_Wait(&request, &status);
    MPI_Irecv(in, 1, MPI_INT, MPI_ANY_SOURCE, 99, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK(cancelled);
}

static void report(const char *what, int code)
{
    int error_class;
    MPI_Error_class(code, &error_class);
    CHECK(error_class != MPI_SUCCESS);
    if (rank == 0)
        printf("%s: %d\n", what, error_class);
}

static SCENE errors(void)
{
    MPI_Comm lenient;
    MPI_Request request;
    MPI_Comm_dup(WORLD, &lenient);
    MPI_Comm_set_errhandler(lenient, MPI_ERRORS_RETURN);
    report("rank", MPI_Send(out, 1, MPI_INT, size, 0, lenient));
    report("type", MPI_Send(out, 1, MPI_DATATYPE_NULL, 0, 0, lenient));
    report("count", MPI_Isend(out, -1, MPI_INT, 0, 0, lenient, &request));
    report("root", MPI_Bcast(out, 1, MPI_INT, size, lenient));
    report("operation", MPI_Allreduce(out, in, 1, MPI_INT, MPI_OP_NULL, lenient));
    for (int i = 0; rank == 1 && i < 3; i++)
        MPI_Send(out, 2, MPI_INT, 0, 0, lenient);
    if (rank != 0)
        return;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN); /* MPICH raises a request's errors there */
    report("truncation", MPI_Recv(in, 1, MPI_INT, 1, 0, lenient, MPI_STATUS_IGNORE));
    MPI_Irecv(in, 1, MPI_INT, 1, 0, lenient, &request);
    report("in a wait", MPI_Wait(&request, MPI_STATUS_IGNORE));
    MPI_Irecv(in, 1, MPI_INT, 1, 0, lenient, &request);
    MPI_Status *volatile ignored = MPI_STATUSES_IGNORE;
    report("in a status", MPI_Waitall(1, &request, ignored));
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

static int exchange_on_delete(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    return rank == 0 ? MPI_Send(out, 1, MPI_INT, 1, 7, WORLD) : MPI_SUCCESS;
}

static SCENE callback(void)
{
    MPI_Comm copy;
    int key;
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, exchange_on_delete, &key, NULL);
    MPI_Comm_set_attr(copy, key, NULL);
    MPI_Comm_free(&copy);
    if (rank == 1)
        MPI_Recv(in, 1, MPI_INT, 0, 7, WORLD, MPI_STATUS_IGNORE);
}

static SCENE one_sided(void)
{
    MPI_Win window;
    MPI_Request request;
    int *memory, next = (rank + 1) % size;
    MPI_Win_allocate(256, sizeof(int), MPI_INFO_NULL, WORLD, &memory, &window);
    MPI_Win_lock_all(0, window);
    MPI_Put(out, 2, MPI_INT, next, 0, 2, MPI_INT, window);
    MPI_Put(out, 2, MPI_INT, MPI_PROC_NULL, 0, 2, MPI_INT, window);
    MPI_Rget(in, 5, MPI_INT, next, 8, 5, MPI_INT, window, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Fetch_and_op(out, in, MPI_INT, next, 20, MPI_SUM, window);
    MPI_Win_flush_local_all(window);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

static SCENE files(void)
{
    MPI_File file;
    MPI_Request request;
    CHECK(!MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                         &file));
    MPI_File_write_at_all(file, 40 * rank, out, 10, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_iwrite_at(file, 120 + 8 * rank, out, 2, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(WORLD);
    MPI_File_seek(file, 132, MPI_SEEK_SET);
    MPI_File_read(file, in, 10, MPI_INT, MPI_STATUS_IGNORE); /* 12 bytes are left */
    MPI_File_read_at_all_begin(file, 0, in, 4, MPI_INT);
    MPI_File_read_at_all_end(file, in, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    learn_place();
    void (*const scenes[])(void) = {collectives,  in_place, intercommunicators, grid,      freed_early,
                                    nothing_sent, errors,   callback,           one_sided, files};
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        PLAY(scenes[i]);
    return MPI_Finalize();
}
