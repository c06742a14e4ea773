/* extras.h - the converter's module for counters, I/O, memory and Python. A summary uses its definitions and its
 * list of files too. */
#ifndef CONVERT_EXTRAS_EXTRAS_H
#define CONVERT_EXTRAS_EXTRAS_H
#include "convert/module.h"
#include "journal/extras.h"

/* What a reading of the counters costs the program, roughly, for the estimate of overhead. */
enum { EXTRAS_READING_NS = 1000 };

struct extras_file_totals {
    uint64_t bytes_read, bytes_written, operations, ns;
};

struct extras_file {
    char *path;
    struct extras_file_totals totals;
    uint32_t handle; /* plus 1 */
};

struct extras_process {
    byte_array counter_texts; /* name, unit and description of each, with their zero bytes */
    unsigned counter_count;
    ARRAY(struct extras_file) files;
    struct map file_by_number;
};

static inline const char *extras_next_text(const char *text)
{
    return text + strlen(text) + 1;
}

/* files.c */
void extras_define_file(struct extras_process *process, const struct journal_record *record);
struct extras_file *extras_file(const struct extras_process *process, uint64_t number); /* or NULL */
void extras_add_file_items(struct convert_process *process); /* to the gather; frees the files */
/* On rank 0: adds the key "files" to run.json. */
void extras_list_files(const struct gather_item *items, size_t count, json_t *run);
#endif
