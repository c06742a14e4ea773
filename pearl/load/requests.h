/* requests.h - links the start of each non-blocking operation with its completion, by the request's id. Within a
 * thread a hash table does that. The ends that remain are sorted by id and time once all threads of the process are
 * read, and paired then. */
#ifndef PEARL_LOAD_REQUESTS_H
#define PEARL_LOAD_REQUESTS_H
#include "pearl/load/loader.h"

enum request_type { REQUEST_SEND = 1, REQUEST_RECEIVE, REQUEST_COLLECTIVE };
enum request_ending { REQUEST_OPEN, REQUEST_COMPLETED, REQUEST_CANCELLED };
void loader_open_request(struct loader *loader, uint64_t id, enum request_type type, size_t index);
/* The record that the request opened, if this thread did; else PEARL_NONE. */
uint32_t loader_close_request(struct loader *loader, uint64_t id, enum request_type type);
/* Keeps a completion whose request another thread opened. `index` is a record that holds its data. */
void loader_complete_elsewhere(struct loader *loader, uint64_t id, enum request_type type, uint32_t index,
                               struct pearl_event_ref ref);
void loader_cancel_request(struct loader *loader, uint64_t id);
void loader_abandon_requests(struct loader *loader); /* at the location's end, those that are still open */

/* Once all locations are read: pairs requests across threads, and sorts the process's records by time. */
void loader_merge_threads(struct process_loader *shared);
#endif
