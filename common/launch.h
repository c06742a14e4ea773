/* launch.h - what the environment says about how this process was started. */
#ifndef COMMON_LAUNCH_H
#define COMMON_LAUNCH_H
#include <stdbool.h>

/* Set for a scout that is started without a launcher, as it may inherit the variables of one. */
#define LAUNCH_ALONE "TARRY_SCOUT_ALONE"

/* Whether a launcher started this process as a rank, perhaps through a wrapper, and waits for it to join the others. */
bool launch_is_rank(void);

/* As the launcher's variables say; both 0 where they do not. */
struct launch_place {
    int rank, ranks;
};
struct launch_place launch_place(void);

/* "openmpi" or "mpich" under their own launchers, and otherwise NULL. */
const char *launch_mpi_family(void);
#endif
