/* Sums the bytes and time of each file over all processes, and lists the files that took longest in run.json. */
#include "convert/extras/extras.h"
#include "cube_writer/json.h"

enum { MOST_LISTED = 100 };

struct file_item {
    struct extras_file_totals totals;
    char path[];
};

void extras_define_file(struct extras_process *process, const struct journal_record *record)
{
    *map_at(&process->file_by_number, record->fields[0]) = process->files.count;
    array_push(&process->files,
               (struct extras_file){.path = xformat("%.*s", (int)record->blob_size, (const char *)record->blob)});
}

struct extras_file *extras_file(const struct extras_process *process, uint64_t number)
{
    const uint64_t *index = map_find(&process->file_by_number, number);
    return index ? &process->files.items[*index] : NULL;
}

void extras_add_file_items(struct convert_process *process)
{
    struct extras_process *own = process->state[CONVERT_EXTRAS];
    ARRAY_EACH (file, &own->files) {
        byte_array item = {0};
        array_append(&item, (const unsigned char *)&file->totals, sizeof file->totals);
        array_append(&item, file->path, strlen(file->path) + 1);
        convert_add_item(process, CONVERT_EXTRAS, item.items, item.count);
        array_free(&item);
        free(file->path);
    }
    array_free(&own->files);
    map_free(&own->file_by_number);
}

static int by_time(const void *left, const void *right)
{
    const struct extras_file *a = left, *b = right;
    return a->totals.ns != b->totals.ns ? (a->totals.ns < b->totals.ns ? 1 : -1) : strcmp(a->path, b->path);
}

void extras_list_files(const struct gather_item *items, size_t count, json_t *run)
{
    struct intern paths = {0};
    ARRAY(struct extras_file) files = {0};
    for (size_t i = 0; i < count; i++) {
        const struct file_item *item = items[i].bytes;
        uint32_t number = intern_text(&paths, item->path);
        array_extend(&files, number + 1);
        struct extras_file *file = &files.items[number];
        file->path = paths.entries.items[number].bytes;
        file->totals.bytes_read += item->totals.bytes_read;
        file->totals.bytes_written += item->totals.bytes_written;
        file->totals.operations += item->totals.operations;
        file->totals.ns += item->totals.ns;
    }
    array_sort(&files, by_time);
    if (files.count)
        json_object_set_new(run, "files", json_array());
    for (size_t i = 0; i < files.count && i < MOST_LISTED; i++) {
        const struct extras_file_totals *totals = &files.items[i].totals;
        json_array_append_new(json_object_get(run, "files"),
                              json_pack("{so sI sI sI sf}", "path", cube_json_text(files.items[i].path), "bytes_read",
                                        (json_int_t)totals->bytes_read, "bytes_written",
                                        (json_int_t)totals->bytes_written, "operations", (json_int_t)totals->operations,
                                        "seconds", (double)totals->ns * 1e-9));
    }
    array_free(&files);
    intern_free(&paths);
}
