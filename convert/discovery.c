#include "convert/discovery.h"

#include "common/experiment.h"
#include "common/files.h"
#include "common/search.h"
#include "convert/stream.h"

#include <sys/stat.h>
#include <sys/utsname.h>

enum { MOST_RANKS = 1 << 24, MOST_THREADS = 1 << 20, MOST_SHIFT = 48 };

static void measure_threads(const char *directory, struct process_entry *entry)
{
    string_array files = {0};
    struct error ignored;
    directory_list(directory, &files, &ignored);
    entry->threads = 1;
    ARRAY_EACH (file, &files) {
        char *end, *path = path_join(directory, *file);
        unsigned long thread = strtoul(*file, &end, 10);
        struct stat status;
        if (!*end && thread < MOST_THREADS && stat(path, &status) == 0) {
            entry->threads = thread < entry->threads ? entry->threads : (uint32_t)thread + 1;
            entry->size += (uint64_t)status.st_size;
        }
        free(path);
    }
    string_array_free(&files);
}

/* Fails only for a journal that is too new: one that cannot be read is left out. */
static bool read_entry(const char *journals, struct process_entry *entry, byte_array *found, struct error *err)
{
    char *directory = path_join(journals, entry->name), *path = path_join(directory, EXPERIMENT_PROCESS_FILE);
    struct journal_process *head = &entry->head;
    bool readable = stream_read_head(path, head, sizeof *head, err);
    if (readable && head->rank >= 0 && head->rank < MOST_RANKS && head->ranks < MOST_RANKS &&
        (!head->job || head->rank < head->ranks)) {
        head->host[sizeof head->host - 1] = '\0';
        if (head->sync_points.count > JOURNAL_SYNC_POINTS || head->sync_points.shift > MOST_SHIFT)
            head->sync_points = (struct journal_sync_points){0};
        if (head->head.version < 3)
            memset(&head->read_ticks, 0, sizeof *head - offsetof(struct journal_process, read_ticks));
        measure_threads(directory, entry);
        array_append(found, (const unsigned char *)entry, sizeof *entry);
    }
    free(path);
    free(directory);
    return readable || memcmp(head->head.magic, JOURNAL_MAGIC, sizeof head->head.magic) != 0 ||
           head->head.version <= JOURNAL_VERSION;
}

static bool examine(const struct communicator *world, const char *journals, const char *name, bool only_if_local,
                    byte_array *found, struct error *err)
{
    struct process_entry entry = {.owner = world->rank};
    struct stat status;
    char *path = path_join(journals, name);
    entry.is_local = lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
    free(path);
    snprintf(entry.name, sizeof entry.name, "%s", name);
    return (only_if_local && !entry.is_local) || read_entry(journals, &entry, found, err);
}

/* Sorted texts, each padded to the same width. */
struct names {
    struct shared_table table;
    uint64_t width;
};

static const char *name_at(const struct names *names, size_t index)
{
    return (const char *)names->table.bytes + index * names->width;
}

static int by_text(const void *left, const void *right)
{
    return strcmp(left, right);
}

static struct names share_names(const struct communicator *world, const string_array *list)
{
    uint64_t width = 1;
    ARRAY_EACH (name, list)
        width = strlen(*name) < width ? width : strlen(*name) + 1;
    communicator_reduce_u64(world, REDUCE_MAX, &width, 1);
    byte_array packed = {0};
    array_extend(&packed, list->count * width);
    for (size_t i = 0; i < list->count; i++)
        memcpy(packed.items + i * width, list->items[i], strlen(list->items[i]));
    qsort(packed.items, list->count, width, by_text);
    return (struct names){communicator_share(world, &packed), width};
}

/* The names of a host's journals begin with the host's, so they follow each other. */
static bool read_share(const struct communicator *world, const char *journals, const struct names *names,
                       byte_array *found, struct error *err)
{
    size_t count = names->table.size / names->width, ranks = (size_t)world->size;
    bool ok = true;
    for (size_t i = (size_t)world->rank; ok && i < count; i += ranks)
        ok = examine(world, journals, name_at(names, i), false, found, err);

    struct utsname system;
    uname(&system);
    char *prefix = xformat("%s.", system.nodename);
    size_t first = FIRST_WHERE(i, 0, count, strcmp(name_at(names, i), prefix) >= 0);
    for (size_t i = first; ok && i < count && strncmp(name_at(names, i), prefix, strlen(prefix)) == 0; i++)
        ok = i % ranks == (size_t)world->rank || examine(world, journals, name_at(names, i), true, found, err);
    free(prefix);
    return ok;
}

bool discover_journals(const struct communicator *world, const char *journals, const string_array *list,
                       byte_array *found, struct error *err)
{
    struct names names = share_names(world, list);
    bool ok = read_share(world, journals, &names, found, err);
    shared_table_free(&names.table);
    return ok;
}
