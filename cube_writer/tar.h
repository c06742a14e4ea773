/* tar.h - the ustar container of a report, with the habits that Cube's readers and writers have. */
#ifndef CUBE_WRITER_TAR_H
#define CUBE_WRITER_TAR_H
#include "common/error.h"

#include <stdio.h>
#include <sys/types.h>

/* A member is written to a seekable stream between these two calls; the first returns where it starts. `filler` is
 * appended if the size is a multiple of 512, since Cube would lose the next member. The second fails for a member of 8
 * GiB or more, with errno EFBIG, and if the stream cannot seek. */
off_t tar_begin_member(FILE *stream);
bool tar_end_member(FILE *stream, off_t start, const char *name, char filler);
void tar_finish(FILE *stream);

struct tar_member {
    char name[101];
    const unsigned char *bytes;
    size_t size;
};

enum tar_status { TAR_MEMBER, TAR_END, TAR_CUT, TAR_FOREIGN };

/* The next regular file of an archive in memory; start with *offset 0. Checksums are not verified, as Cube 4.8 writes
 * wrong ones. */
enum tar_status tar_next(const unsigned char *archive, size_t size, size_t *offset, struct tar_member *member);
#endif
