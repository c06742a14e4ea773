/* convert.h - turns an experiment's journals into its OTF2 archive or its summary, and writes run.json.
 *
 * This is the folder's only entry. The steps are process_list.h, then archive.h or summary/summary.h, then
 * run_json.h and cleanup.h. */
#ifndef CONVERT_CONVERT_H
#define CONVERT_CONVERT_H
#include "common/communicator.h"

/* Collective; all ranks return the same answer. If `output` is the experiment, the journals are removed once the
 * result is whole and lacks nothing, and an interrupted call can be repeated. Another, existing directory gets a
 * snapshot, and the experiment, which may be running, is only read. ownership_results says where in `output` the result
 * lies. The caller holds the output's experiment_lock. Rank 0 prints the warnings. */
bool convert_experiment(const struct communicator *world, const char *experiment, const char *output,
                        struct error *err);
#endif
