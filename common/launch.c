#include "common/launch.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FIRST_SPECIAL_STEP 0xfffffff0LL /* Slurm's numbers for the batch script and for salloc's shell */

static bool is_any_set(const char *const *variables)
{
    for (; *variables; variables++)
        if (getenv(*variables))
            return true;
    return false;
}

static long long number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? strtoll(text, NULL, 10) : 0;
}

/* The shells of salloc and `srun --pty` are steps too, and what is typed there inherits all of a rank's variables. */
static bool is_slurm_rank(void)
{
    long long step = number_in("SLURM_STEP_ID");
    bool is_typed = getenv("SLURM_PTY_PORT") && number_in("SLURM_TASK_PID") != getpid();
    return step >= 0 && step < FIRST_SPECIAL_STEP && !is_typed && number_in("SLURM_STEP_NUM_TASKS") > 1;
}

bool launch_is_rank(void)
{
    static const char *const own[] = {"OMPI_COMM_WORLD_SIZE", "MPI_LOCALNRANKS", "PALS_RANKID", "ALPS_APP_PE",
                                      "MPIRUN_RANK",          "FLUX_TASK_RANK",  NULL};
    static const char *const shared_with_slurm[] = {"PMIX_RANK", "PMI_RANK", "PMI_ID", NULL};
    if (getenv(LAUNCH_ALONE))
        return false;
    return is_any_set(own) || (getenv("SLURM_STEP_ID") ? is_slurm_rank() : is_any_set(shared_with_slurm));
}

struct launch_place launch_place(void)
{
    static const char *const variables[][2] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                               {"PMI_RANK", "PMI_SIZE"},
                                               {"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
                                               {"PALS_RANKID", "PMI_SIZE"},
                                               {"ALPS_APP_PE", "PMI_SIZE"},
                                               {"MPIRUN_RANK", "MPIRUN_NPROCS"},
                                               {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
                                               {"PMIX_RANK", "PMI_SIZE"},
                                               {"PMI_ID", "PMI_SIZE"}};
    for (size_t i = 0; launch_is_rank() && i < sizeof variables / sizeof *variables; i++)
        if (getenv(variables[i][0]) && (strcmp(variables[i][0], "SLURM_PROCID") != 0 || getenv("SLURM_STEP_ID")))
            return (struct launch_place){(int)number_in(variables[i][0]), (int)number_in(variables[i][1])};
    return (struct launch_place){0};
}

const char *launch_mpi_family(void)
{
    return getenv("OMPI_COMM_WORLD_SIZE") ? "openmpi" : getenv("MPI_LOCALNRANKS") ? "mpich" : NULL;
}
