#include "epik/mpi/startup.h"

#include "epik/mpi/scopes.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { PING_PONGS = 10 };

static MPI_Comm timekeepers = MPI_COMM_NULL; /* a process of each host, if there are several */

/* The file from which a module gets MPI. The program itself cannot be opened by name; it sees the global scope. */
static const char *mpi_library_of(const void *address)
{
    Dl_info module, library;
    void *handle = dladdr(address, &module) ? dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *function = dlsym(handle ? handle : RTLD_DEFAULT, "PMPI_Comm_rank");
    return function && dladdr(function, &library) ? library.dli_fname : NULL;
}

void startup_prepare(const void *caller)
{
    const char *ours = mpi_library_of(&timekeepers), *theirs = mpi_library_of(caller);
    if (ours && theirs && strcmp(ours, theirs) != 0) {
        epk_warn("the program uses the MPI library %s, but Tarry was built for %s. "
                 "Build Tarry with the program's MPI: make MPICC=<its mpicc>",
                 theirs, ours);
        exit(EXIT_FAILURE);
    }
    epk_wake();
    mpi_is_up = true;
}

/* Rank 0 reads its clock for each of the others, who keep the answer that came back soonest. */
static void measure_clock_offset(struct journal_clock_offset *offset)
{
    int rank, size;
    uint64_t reference, shortest = UINT64_MAX;
    PMPI_Comm_rank(timekeepers, &rank);
    PMPI_Comm_size(timekeepers, &size);
    for (int host = 1; rank == 0 && host < size; host++)
        for (int i = 0; i < PING_PONGS; i++) {
            PMPI_Recv(NULL, 0, MPI_BYTE, host, 0, timekeepers, MPI_STATUS_IGNORE);
            reference = epk_now();
            PMPI_Send(&reference, 1, MPI_UINT64_T, host, 0, timekeepers);
        }
    for (int i = 0; rank != 0 && i < PING_PONGS; i++) {
        uint64_t asked = epk_now();
        PMPI_Send(NULL, 0, MPI_BYTE, 0, 0, timekeepers);
        PMPI_Recv(&reference, 1, MPI_UINT64_T, 0, 0, timekeepers, MPI_STATUS_IGNORE);
        uint64_t round_trip = epk_now() - asked;
        if (round_trip < shortest) {
            shortest = round_trip;
            *offset = (struct journal_clock_offset){asked + round_trip / 2, reference};
        }
    }
}

/* The delete callback of the first attribute of MPI_COMM_SELF. So it runs in MPI_Finalize, after the program's own
 * callbacks, which may still communicate. */
static int measure_at_end(MPI_Comm self, int key, void *value, void *state)
{
    (void)self, (void)key, (void)value, (void)state;
    measure_clock_offset(&epk_process()->offsets[1]);
    return PMPI_Comm_free(&timekeepers);
}

static void compare_clocks(uint64_t host)
{
    MPI_Comm node, same_host;
    int rank, key;
    PMPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    PMPI_Comm_split(node, (int)(host & INT_MAX), 0, &same_host); /* containers may share a node */
    PMPI_Comm_rank(same_host, &rank);
    PMPI_Comm_split(MPI_COMM_WORLD, rank == 0 ? 0 : MPI_UNDEFINED, 0, &timekeepers);
    PMPI_Comm_free(&same_host);
    PMPI_Comm_free(&node);
    if (timekeepers != MPI_COMM_NULL) {
        measure_clock_offset(&epk_process()->offsets[0]);
        PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, measure_at_end, &key, NULL);
        PMPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
        PMPI_Comm_free_keyval(&key);
    }
    PMPI_Barrier(MPI_COMM_WORLD); /* or the program would start with waits of our making */
}

void startup_join(void)
{
    int level;
    PMPI_Query_thread(&level);
    handles_are_shared = level >= MPI_THREAD_SERIALIZED;
    if (level == MPI_THREAD_MULTIPLE)
        epk_define(MPI_DEFINE_THREADED, 0, NULL, NULL, 0);
    comms_start();

    char name[HOST_NAME_MAX + 1] = "";
    struct timespec now;
    gethostname(name, sizeof name - 1);
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t host = hash_bytes(name, strlen(name));
    struct {
        uint64_t job, host;
        char experiment[PATH_MAX];
    } first = {hash_add(hash_add(hash_add(host, (uint64_t)getpid()), now.tv_sec), now.tv_nsec) | 1, host, ""};
    snprintf(first.experiment, sizeof first.experiment, "%s", epk_experiment());
    PMPI_Bcast(&first, sizeof first, MPI_BYTE, 0, MPI_COMM_WORLD);

    struct journal_process *process = epk_process();
    process->rank = comm_world.member.rank;
    process->ranks = comm_world.member.size;
    process->job = first.job;
    if (*first.experiment)
        epk_join_experiment(first.experiment);

    int is_elsewhere = host != first.host, has_hosts;
    PMPI_Allreduce(&is_elsewhere, &has_hosts, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    if (has_hosts)
        compare_clocks(host);
}

void startup_finalized(void)
{
    mpi_is_up = false;
    epk_process()->has_finalized = true;
}
