/* scopes.h - what a process's series refer to: its communicators, windows and files, and its groups. */
#ifndef CONVERT_STRETCHES_SCOPES_H
#define CONVERT_STRETCHES_SCOPES_H
#include "convert/stretches/stretches.h"

/* A communicator, or a window or file over one. The rank in a window is the world rank, as a group's members are. */
struct series_scope {
    uint64_t identity;
    struct mpi_membership member;
};

typedef ARRAY(uint32_t) world_ranks;

struct process_scopes {
    ARRAY(struct series_scope) all;
    ARRAY(world_ranks) groups;
    struct map by_number, groups_by_number;
};

struct process_scopes scopes_read(const char *experiment, const struct process_entry *entry);
void scopes_free(struct process_scopes *scopes);

const struct series_scope *scopes_find(const struct process_scopes *scopes, uint64_t number); /* or NULL */
const world_ranks *scopes_group(const struct process_scopes *scopes, uint64_t number); /* empty if it is undefined */
#endif
