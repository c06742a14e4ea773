/* paging.h - lets a command's data outgrow memory. Once most of what is available is in use, xmalloc, xcalloc and
 * xrealloc take their blocks from a file (file_heap.h), which the kernel pages as it needs to.
 *
 * free() takes those blocks too, for which the command is linked with --wrap=free. That does not reach into shared
 * libraries, so none of them may free or grow such a block, and a forked child shares it with its parent. */
#ifndef COMMON_PAGING_H
#define COMMON_PAGING_H
#include <stdint.h>

/* Call it while no other thread allocates. `sharers` processes divide the host's memory. The file goes to `directory`,
 * which must exist by the time it is needed; if that is no disk or refuses it, to TMPDIR or /var/tmp. A later call
 * only changes the directory. */
void paging_start(const char *directory, unsigned sharers);

/* How many threads the memory allows for. Their stacks and their libraries' buffers cannot be paged. */
int paging_most_threads(void);

uint64_t paging_file_size(void);
#endif
