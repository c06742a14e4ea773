#include "epik/shmem/symmetric.h"

#include "common/linkage.h"

struct symmetric_memory symmetric_memory;

/* The first module is the program. */
static int note_program(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    struct linkage program = linkage_read(info);
    symmetric_memory.program_start = program.start;
    symmetric_memory.program_size = program.end - program.start;
    symmetric_memory.program_bias = program.bias;
    return 1;
}

void symmetric_start(void)
{
    dl_iterate_phdr(note_program, NULL);
}
