/* teams.h - who was in each team of a process, and the groups and communicators that say so in the archive. */
#ifndef CONVERT_THREADS_TEAMS_H
#define CONVERT_THREADS_TEAMS_H
#include "convert/module.h"

typedef ARRAY(uint32_t) thread_array;

/* A team with the members of some of its instances. */
struct lineup {
    uint64_t first_instance, end_instance;
    uint32_t size;
    OTF2_CommRef comm;
    thread_array threads;
};

/* Zeroed, it is empty. */
struct teams {
    struct map by_number;
    bool uses[2]; /* OpenMP, POSIX threads */
    OTF2_CommRef contingent;
};

void teams_add_seat(struct teams *teams, const struct convert_process *process, const struct journal_record *record);
/* Holds until the next call for that team. */
const struct lineup *teams_lineup(struct teams *teams, struct convert_process *process, uint64_t team,
                                  uint64_t instance, uint32_t size);
OTF2_CommRef teams_contingent(struct teams *teams, struct convert_process *process);
/* Tells rank 0 which paradigms occur, and frees the contents. */
void teams_finish(struct teams *teams, struct convert_process *process);

/* The module's part on rank 0. */
void teams_prepare(struct convert_root *root);
void teams_write_definition(struct convert_root *root, OTF2_MappingType kind, uint32_t id, const void *identity,
                            size_t size);
void teams_free_root(struct convert_root *root, json_t *run);
#endif
