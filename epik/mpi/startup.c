#include "epik/mpi/startup.h"

#include "epik/mpi/scopes.h"

#include <stdlib.h>

/* MPI_Init or a session. Each gives a group of the whole job, which must not outlive it. */
static struct world_or_session {
    uint64_t session; /* its key; 0 for MPI_Init */
    MPI_Group world;
    struct world_or_session *next;
} * instances;

static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
static bool is_first, has_begun;

void startup_prepare(void)
{
    pthread_mutex_lock(&starting);
    /* A process is a rank of one job, even if it has two MPIs. */
    if (!is_first && !epk_process()->job) {
        is_first = true;
        epk_start_rank();
        epk_join_job(epk_mpi_table.library);
    }
    mpi_is_up = is_first;
    epk_begin_setup();
    pthread_mutex_unlock(&starting);
}

void startup_call_begins(void)
{
    pthread_mutex_lock(&starting);
    epk_begin_setup();
    pthread_mutex_unlock(&starting);
}

void startup_call_ends(void)
{
    pthread_mutex_lock(&starting);
    epk_end_setup();
    pthread_mutex_unlock(&starting);
}

static void begin(uint64_t session, MPI_Group world, int thread_level)
{
    struct world_or_session *instance = malloc(sizeof *instance);
    pthread_mutex_lock(&starting);
    if (instance) {
        *instance = (struct world_or_session){session, world, instances};
        instances = instance;
    }
    groups_use(world);
    handles_are_shared |= thread_level >= MPI_THREAD_SERIALIZED;
    comms_are_concurrent |= thread_level == MPI_THREAD_MULTIPLE;
    if (comms_are_concurrent)
        epk_define(MPI_DEFINE_THREADED, 0, NULL, NULL, 0);
    if (!has_begun) {
        comms_start(world);
        epk_become_rank(comm_world.member.rank, comm_world.member.size);
    }
    has_begun = true;
    epk_process()->has_finalized = false;
    pthread_mutex_unlock(&starting);
}

/* Returns its group, or MPI_GROUP_NULL. */
static MPI_Group forget(uint64_t session)
{
    MPI_Group world = MPI_GROUP_NULL;
    pthread_mutex_lock(&starting);
    struct world_or_session **link = &instances, *instance;
    while ((instance = *link) && instance->session != session)
        link = &instance->next;
    if (instance) {
        world = instance->world;
        *link = instance->next;
        free(instance);
    }
    if (instances)
        groups_use(instances->world);
    pthread_mutex_unlock(&starting);
    return world;
}

static void note_end(void)
{
    pthread_mutex_lock(&starting);
    if (mpi_is_up && !instances) {
        mpi_is_up = false;
        epk_process()->has_finalized = true;
    }
    pthread_mutex_unlock(&starting);
}

void startup_world_begins(void)
{
    if (!mpi_is_up || comm_world_is_usable) /* a companion may start after MPI, or start it */
        return;
    epk_note_sync_point(epk_now());
    int level;
    MPI_Group world;
    PMPI_Query_thread(&level);
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    begin(0, world, level);
    comm_world_is_usable = true;
}

void startup_world_ended(void)
{
    comm_world_is_usable = false;
    forget(0);
    note_end();
}

#ifdef MPI_SESSION_NULL
/* Any thread may have a session of its own, so the tables are locked whatever the level. */
static int thread_level_of(MPI_Session session)
{
    char level[32];
    int size = sizeof level, is_given = 0;
    MPI_Info info;
    if (PMPI_Session_get_info(session, &info) == MPI_SUCCESS) {
        PMPI_Info_get_string(info, "thread_level", &size, level, &is_given);
        PMPI_Info_free(&info);
    }
    return is_given && strcmp(level, "MPI_THREAD_MULTIPLE") != 0 ? MPI_THREAD_SERIALIZED : MPI_THREAD_MULTIPLE;
}

void startup_session_begins(MPI_Session session)
{
    MPI_Group world;
    if (mpi_is_up && PMPI_Group_from_session_pset(session, "mpi://WORLD", &world) == MPI_SUCCESS)
        begin(HANDLE_KEY(session), world, thread_level_of(session));
}

void startup_session_ends(const MPI_Session *session)
{
    MPI_Group world = session && HANDLE_KEY(*session) ? forget(HANDLE_KEY(*session)) : MPI_GROUP_NULL;
    if (world != MPI_GROUP_NULL)
        PMPI_Group_free(&world);
}

void startup_session_ended(void)
{
    note_end();
}
#endif
