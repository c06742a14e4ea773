/* Identifies a rank's job without a message, by a hash of what its launcher has told all ranks alike. */
#include "common/launch.h"
#include "epik/core/core.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_WRAPPERS = 8 };

static uint64_t job;

static uint64_t hash_variables(const char *first, const char *second)
{
    const char *one = getenv(first), *other = second ? getenv(second) : NULL;
    return one ? hash_add(hash_bytes(one, strlen(one)), other ? hash_bytes(other, strlen(other)) : 0) : 0;
}

static bool read_of_process(long pid, const char *name, char *text, size_t size, size_t *length)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/%s", pid, name);
    return system_read_text(path, text, size, length);
}

/* Hydra has no variable for it. Its proxy on each host is given the address of mpiexec, and the number of the group. */
static uint64_t job_of_hydra(void)
{
    char text[2048];
    size_t length;
    long pid = getppid();
    for (int depth = 0; depth < MOST_WRAPPERS && read_of_process(pid, "cmdline", text, sizeof text, &length); depth++) {
        uint64_t hash = 0;
        for (const char *word = text, *next; (next = word + strlen(word) + 1) < text + length; word = next)
            if (!strcmp(word, "--control-port") || !strcmp(word, "--pgid"))
                hash = hash_add(hash, hash_bytes(next, strlen(next)));
        if (hash && strstr(text, "hydra"))
            return hash;
        const char *state = read_of_process(pid, "stat", text, sizeof text, &length) ? strrchr(text, ')') : NULL;
        pid = state ? strtol(state + strlen(") S"), NULL, 10) : 0;
    }
    return 0;
}

/* Only the innermost launcher counts: the variables of one around it differ between the hosts. Returns 0 if the
 * launcher names no job. */
static uint64_t job_of_launcher(void)
{
    static const char *const variables[][2] = {
        {"PALS_APID"}, {"ALPS_APP_ID"}, {"FLUX_JOB_ID"}, {"PMIX_NAMESPACE"}, {"SLURM_STEP_ID", "SLURM_JOB_ID"}};
    const char *family = launch_mpi_family();
    if (family && !strcmp(family, "openmpi"))
        return hash_variables("PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports");
    if (family)
        return getenv("I_MPI_HYDRA_UUID") ? hash_variables("I_MPI_HYDRA_UUID", NULL) : job_of_hydra();
    uint64_t hash = 0;
    for (size_t i = 0; !hash && i < sizeof variables / sizeof *variables; i++)
        hash = hash_variables(variables[i][0], variables[i][1]);
    return hash;
}

static uint64_t on_this_host(pid_t pid)
{
    const char *host = epk_process()->host;
    return hash_add(hash_bytes(host, strlen(host)), (uint64_t)pid);
}

void epk_join_job(const char *mpi_library)
{
    KEEP_ERRNO;
    struct epk_thread *thread = epk_thread();
    if (!thread)
        return;
    epk_set_busy(thread, true);
    job = job_of_launcher();
    if (launch_is_rank())
        experiment_join(job ? job : on_this_host(getppid()));
    experiment_note_mpi(mpi_library);
    epk_set_busy(thread, false);
}

void epk_become_rank(int rank, int ranks)
{
    struct journal_process *process = epk_process();
    process->rank = rank;
    process->ranks = ranks;
    /* A process that is alone may have inherited the variables of another's job. */
    process->job = (ranks > 1 ? job : hash_add(on_this_host(process->pid), process->first_clock.realtime_ns)) | 1;
}
