/* Converts the input as the journals of one process. Its first byte chooses how the process ended and what it
 * recorded, the second where the definitions end and the thread's records begin. */
#include "common/experiment.h"
#include "common/files.h"
#include "convert/convert.h"
#include "journal/format.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void write_journal(const char *path, struct journal_head *head, size_t head_size, const uint8_t *records,
                          size_t size)
{
    struct error err;
    byte_array file = {0};
    *head = (struct journal_head){.magic = JOURNAL_MAGIC, .version = JOURNAL_VERSION, .cursor = (unsigned char *)size};
    array_append(&file, (const unsigned char *)head, head_size);
    array_extend(&file, JOURNAL_BUFFER_OFFSET);
    array_append(&file, records, size);
    if (!file_write(path, file.items, file.count, &err))
        abort();
    array_free(&file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    if (size < 2 || !directory_make("in/" EXPERIMENT_JOURNALS "/p", &err) || !directory_make("out", &err))
        return 0;
    struct journal_process process = {.job = data[0] & 1,
                                      .ranks = 1 + (data[0] >> 1 & 1),
                                      .has_exited = data[0] >> 2 & 1,
                                      .has_finalized = data[0] >> 3 & 1,
                                      .is_summary = data[0] >> 4 == 15,
                                      .first_clock = {1, 1, 1},
                                      .clocks = {{1000, 1000, 1000}}};
    struct journal_head thread;
    size_t definitions = (size - 2) * data[1] / 256;
    write_journal("in/" EXPERIMENT_JOURNALS "/p/" EXPERIMENT_PROCESS_FILE, &process.head, sizeof process, data + 2,
                  definitions);
    write_journal("in/" EXPERIMENT_JOURNALS "/p/0", &thread, sizeof thread, data + 2 + definitions,
                  size - 2 - definitions);
    convert_experiment(&(struct communicator){.size = 1}, "in", "out", &err);
    return 0;
}
