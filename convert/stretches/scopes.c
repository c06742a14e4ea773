#include "convert/stretches/scopes.h"

#include "common/experiment.h"
#include "common/files.h"

const struct series_scope *scopes_find(const struct process_scopes *scopes, uint64_t number)
{
    const uint64_t *index = map_find(&scopes->by_number, number);
    return index ? &scopes->all.items[*index] : NULL;
}

const world_ranks *scopes_group(const struct process_scopes *scopes, uint64_t number)
{
    static const world_ranks none;
    const uint64_t *index = map_find(&scopes->groups_by_number, number);
    return index ? &scopes->groups.items[*index] : &none;
}

static void read_group(struct process_scopes *scopes, const struct journal_record *record)
{
    world_ranks members = {0};
    array_append(&members, record->blob, record->blob_size / sizeof *members.items);
    *map_at(&scopes->groups_by_number, record->fields[0]) = scopes->groups.count;
    array_push(&scopes->groups, members);
}

static void read_scope(struct process_scopes *scopes, const struct journal_record *record, uint32_t rank)
{
    struct series_scope scope;
    const struct series_scope *comm = scopes_find(scopes, record->fields[1]);
    if (record->type == MPI_DEFINE_COMM && record->blob_size == sizeof scope.member) {
        memcpy(&scope.member, record->blob, sizeof scope.member);
        scope.identity = scope.member.identity;
    } else if ((record->type == MPI_DEFINE_WINDOW || record->type == MPI_DEFINE_FILE) && comm) {
        scope = (struct series_scope){hash_add(comm->identity, record->fields[2]), comm->member};
        scope.member.rank = (int32_t)rank;
    } else {
        return;
    }
    if (scope.member.size == 1 && !scope.member.remote_size) /* MPI_COMM_SELF has one identity on all ranks */
        scope.identity = hash_add(scope.identity, rank);
    *map_at(&scopes->by_number, record->fields[0]) = scopes->all.count;
    array_push(&scopes->all, scope);
}

struct process_scopes scopes_read(const char *experiment, const struct process_entry *entry)
{
    struct process_scopes scopes = {0};
    struct stream stream;
    struct error ignored;
    struct journal_step step;
    struct journal_record record = {0};
    char *directory = process_directory(experiment, entry), *path = path_join(directory, EXPERIMENT_PROCESS_FILE);
    if (*entry->name && stream_open(&stream, path, &ignored)) {
        while (stream_refill(&stream))
            for (enum journal_shape shape; (shape = journal_next(&stream.next, stream.end, &step, &record));)
                if (shape == JOURNAL_GENERAL && record.type == MPI_DEFINE_GROUP)
                    read_group(&scopes, &record);
                else if (shape == JOURNAL_GENERAL)
                    read_scope(&scopes, &record, entry->rank);
        stream_close(&stream);
    }
    free(path);
    free(directory);
    return scopes;
}

void scopes_free(struct process_scopes *scopes)
{
    ARRAY_EACH (group, &scopes->groups)
        array_free(group);
    array_free(&scopes->groups);
    array_free(&scopes->all);
    map_free(&scopes->by_number);
    map_free(&scopes->groups_by_number);
}
