/* epochs.h - matches the epochs of MPI_Win_post and MPI_Win_start within a stretch.
 *
 * The k-th access of an origin to a target belongs to the target's k-th exposure to it, as if the one sent a message
 * to the other. A journal counts epochs by their groups, so those counts are first turned into a series for each
 * member. An epoch that lies in the stretch for only some of its group is narrowed to those: dropping it would take
 * away their partner, and so on through all ranks. */
#ifndef CONVERT_STRETCHES_EPOCHS_H
#define CONVERT_STRETCHES_EPOCHS_H
#include "convert/stretches/operations.h"
#include "convert/stretches/scopes.h"

/* The members that stay, by the index of the operation that begins an epoch. */
struct narrowed_epochs {
    ARRAY(world_ranks) groups;
    struct map by_operation;
};

/* Adds those series, as sends and receives on the window. */
void epochs_add_series(struct stretch_operations *operations, const struct process_scopes *scopes);

/* Once the series are narrowed to what the partners have: gives each epoch its fate. */
struct narrowed_epochs epochs_decide(struct stretch_operations *operations, const struct process_scopes *scopes);

/* Gives a thread's records of narrowed epochs their members as a blob. Its operations then no longer point to them. */
void epochs_rewrite(const struct stretch_operations *operations, const struct narrowed_epochs *narrowed,
                    uint32_t thread, byte_array *records);
void epochs_free(struct narrowed_epochs *narrowed);
#endif
