#include "epik/mpi/handles.h"

#include <stdlib.h>

bool handles_are_shared;
pthread_mutex_t handles_mutex = PTHREAD_MUTEX_INITIALIZER;

void handle_grow(struct handle_table *table)
{
    struct handle_chain *old = table->chains;
    size_t old_count = table->mask + 1;
    struct handle_chain *chains = calloc(2 * old_count, sizeof *chains);
    if (!chains)
        return; /* longer chains will do */
    table->chains = chains;
    table->mask = 2 * old_count - 1;
    for (size_t i = 0; i < old_count; i++)
        for (struct handle *entry = old[i].first, *next; entry; entry = next) {
            struct handle_chain *chain = handle_chain(table, entry->key);
            next = entry->next;
            entry->next = NULL;
            *(chain->first ? &chain->last->next : &chain->first) = entry;
            chain->last = entry;
        }
    if (old != table->first_chains)
        free(old);
}
