/* handles.h - chained hash tables from MPI's handles to what the adapter knows of them.
 *
 * A handle may be in a table several times: libraries give out one handle for all requests that completed at once,
 * and another thread may get a freed handle before its old entry is gone. Entries belong to the caller, who holds
 * the lock around every use of a table. */
#ifndef EPIK_MPI_HANDLES_H
#define EPIK_MPI_HANDLES_H
#include "epik/adapter/adapter.h"

#include <pthread.h>

/* Handles are pointers in some libraries and integers in others. */
#define HANDLE_KEY(handle) ((uint64_t)(uintptr_t)(handle))

struct handle {
    uint64_t key;
    struct handle *next;
};

struct handle_chain {
    struct handle *first, *last;
};

enum { HANDLE_FIRST_CHAINS = 64 };
enum { HANDLE_SPARSITY = 4 }; /* chains for each entry: a second step in a chain is a branch that nothing can predict */

struct handle_table {
    struct handle_chain *chains;
    size_t count, mask;
    struct handle_chain first_chains[HANDLE_FIRST_CHAINS];
};

#define HANDLE_TABLE(name) struct handle_table name = {.chains = name.first_chains, .mask = HANDLE_FIRST_CHAINS - 1}

extern bool handles_are_shared; /* several threads may call MPI */
extern pthread_mutex_t handles_mutex;

static inline void handles_lock(void)
{
    if (EPK_UNLIKELY(handles_are_shared))
        pthread_mutex_lock(&handles_mutex);
}

static inline void handles_unlock(void)
{
    if (EPK_UNLIKELY(handles_are_shared))
        pthread_mutex_unlock(&handles_mutex);
}

static inline size_t handle_hash(uint64_t key)
{
    return key * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

static inline struct handle_chain *handle_chain(const struct handle_table *table, uint64_t key)
{
    return &table->chains[handle_hash(key) & table->mask];
}

/* The first entry with this key from `entry` on. */
static inline struct handle *handle_search(struct handle *entry, uint64_t key)
{
    while (entry && entry->key != key)
        entry = entry->next;
    return entry;
}

static inline struct handle *handle_find(const struct handle_table *table, uint64_t key)
{
    return handle_search(handle_chain(table, key)->first, key);
}

void handle_grow(struct handle_table *table);

/* Ahead of the entries with the same key, or behind them. */
static inline void handle_add(struct handle_table *table, struct handle *entry, bool ahead)
{
    if (EPK_UNLIKELY(++table->count > table->mask / HANDLE_SPARSITY))
        handle_grow(table);
    struct handle_chain *chain = handle_chain(table, entry->key);
    entry->next = ahead ? chain->first : NULL;
    if (!chain->first)
        chain->first = chain->last = entry;
    else if (ahead)
        chain->first = entry;
    else
        chain->last = chain->last->next = entry;
}

static inline void handle_remove(struct handle_table *table, struct handle *entry)
{
    struct handle_chain *chain = handle_chain(table, entry->key);
    struct handle *before = NULL;
    for (struct handle *other = chain->first; other != entry; other = other->next)
        before = other;
    *(before ? &before->next : &chain->first) = entry->next;
    if (chain->last == entry)
        chain->last = before;
    table->count--;
}
#endif
