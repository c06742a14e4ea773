/* teams.h - which threads were in each team of a process, and the OTF2 groups and communicators that say so.
 *
 * The journal records only when a team slot gets another thread (journal/threads.h). The members of an instance are
 * found by binary search in each slot's history, and the latest answer is cached. */
#ifndef CONVERT_THREADS_TEAMS_H
#define CONVERT_THREADS_TEAMS_H
#include "convert/module.h"

typedef ARRAY(uint32_t) thread_array;

/* The members of a team, for the range of instances in which they stay the same. */
struct team_composition {
    uint64_t first_instance, end_instance;
    uint32_t size;
    OTF2_CommRef comm;
    thread_array threads;
};

/* Each needs definitions if a process uses it. */
enum { TEAMS_OPENMP, TEAMS_PTHREAD, TEAMS_PARADIGMS };

/* Zeroed, it is empty. */
struct teams {
    struct map by_number;
    bool uses[TEAMS_PARADIGMS];
    OTF2_CommRef contingent;
};

void teams_assign_slot(struct teams *teams, const struct convert_process *process, const struct journal_record *record);
/* Holds until the next call for that team. */
const struct team_composition *teams_composition(struct teams *teams, struct convert_process *process, uint64_t team,
                                                 uint64_t instance, uint32_t size);
/* OTF2's thread contingent: the communicator of all the process's threads, which events of POSIX threads name. */
OTF2_CommRef teams_contingent(struct teams *teams, struct convert_process *process);
/* Tells rank 0 what is used, and frees the contents. */
void teams_finish(struct teams *teams, struct convert_process *process);

/* The module's part on rank 0. */
void teams_prepare(struct convert_root *root);
void teams_write_definition(struct convert_root *root, OTF2_MappingType kind, uint32_t id, const void *identity,
                            size_t size);
void teams_free_root(struct convert_root *root, json_t *run);
#endif
