#include "cube_writer/tar.h"

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define BLOCK 512
#define LARGEST_MEMBER 077777777777LL

struct header {
    char name[100], mode[8], owner[8], group[8], size[12], modified[12], checksum[8], type, link[100];
    char magic[6], version[2], unused[247];
};
_Static_assert(sizeof(struct header) == BLOCK, "a header is one block");

static const char zeros[2 * BLOCK];

off_t tar_begin_member(FILE *stream)
{
    off_t start = ftello(stream);
    fwrite(zeros, 1, BLOCK, stream);
    return start;
}

bool tar_end_member(FILE *stream, off_t start, const char *name, char filler)
{
    long long size = ftello(stream) - start - BLOCK;
    if (size % BLOCK == 0) {
        fputc(filler, stream);
        size++;
    }
    if (ferror(stream) || size < 0)
        return false;
    if (size > LARGEST_MEMBER) {
        errno = EFBIG;
        return false;
    }
    fwrite(zeros, 1, BLOCK - size % BLOCK, stream);

    struct header header = {.mode = "0000644",
                            .owner = "0000000",
                            .group = "0000000",
                            .modified = "00000000000",
                            .type = '0',
                            .magic = "ustar",
                            .version = {'0', '0'}};
    snprintf(header.name, sizeof header.name, "%s", name);
    snprintf(header.size, sizeof header.size, "%011llo", size);
    memset(header.checksum, ' ', sizeof header.checksum);
    unsigned sum = 0;
    for (size_t i = 0; i < BLOCK; i++)
        sum += ((const unsigned char *)&header)[i];
    snprintf(header.checksum, sizeof header.checksum, "%06o", sum & 0777777);
    return fseeko(stream, start, SEEK_SET) == 0 && fwrite(&header, BLOCK, 1, stream) == 1 &&
           fseeko(stream, 0, SEEK_END) == 0;
}

void tar_finish(FILE *stream)
{
    fwrite(zeros, 1, sizeof zeros, stream);
}

/* The size that a pax header gives to the member after it, or 0. */
static uint64_t pax_size(const unsigned char *records, size_t size)
{
    char text[BLOCK + 1] = {0};
    memcpy(text, records, size < BLOCK ? size : BLOCK);
    const char *record = strstr(text, " size=");
    return record ? strtoull(record + strlen(" size="), NULL, 10) : 0;
}

enum tar_status tar_next(const unsigned char *archive, size_t size, size_t *offset, struct tar_member *member)
{
    uint64_t announced = 0;
    while (*offset < size) {
        if (size - *offset < BLOCK)
            return *offset ? TAR_CUT : TAR_FOREIGN;
        const struct header *header = (const struct header *)(archive + *offset);
        *offset += BLOCK;
        if (memcmp(header, zeros, BLOCK) == 0) {
            if (*offset == size)
                return TAR_END;
            continue;
        }
        if (memcmp(header->magic, "ustar", strlen("ustar")) != 0)
            return TAR_FOREIGN;
        char digits[sizeof header->size + 1] = {0};
        memcpy(digits, header->size, sizeof header->size);
        uint64_t length = announced ? announced : strtoull(digits, NULL, 8);
        if (length > size - *offset)
            return TAR_CUT;
        *member = (struct tar_member){.bytes = archive + *offset, .size = length};
        size_t skipped = memcmp(header->name, "./", 2) == 0 ? 2 : 0;
        memcpy(member->name, header->name + skipped, sizeof header->name - skipped);
        *offset += (length + BLOCK - 1) / BLOCK * BLOCK;
        if (header->type == '0' || header->type == '\0')
            return TAR_MEMBER;
        announced = header->type == 'x' ? pax_size(member->bytes, member->size) : 0;
    }
    /* Without the closing zeros, members may be missing, and their metrics would silently read as zero. */
    return size ? TAR_CUT : TAR_FOREIGN;
}
