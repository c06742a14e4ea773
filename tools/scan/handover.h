/* handover.h - gets the recorder's libraries and the settings into the ranks, on any host.
 * Hydra and srun pass the environment on. Open MPI passes only OMPI_* variables to other hosts, but can start
 * each rank through an agent: that is scan again, which restores the settings and preloads the libraries. */
#ifndef TOOLS_SCAN_HANDOVER_H
#define TOOLS_SCAN_HANDOVER_H
#include "common/error.h"
#include "tools/scan/launcher.h"

#define HANDOVER_AGENT_OPTION "--start-rank"

struct handover {
    string_array variables; /* "NAME=value", to add to the launcher's environment */
    string_array command;
};

/* Whether the loader can be told of our libraries. */
bool handover_check(struct error *err);
/* Hands over the EPK_* variables that are set now. */
struct handover handover_prepare(const struct launch_line *line);
_Noreturn void handover_start_rank(char **command);
#endif
