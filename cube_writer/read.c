#include "cube_writer/read.h"
#include "cube_writer/read_rows.h"
#include "cube_writer/store.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define INFLATE_STEP (1 << 16)
#define GZIP_WINDOW (16 + MAX_WBITS)

struct archive {
    struct intern names;
    ARRAY(struct tar_member) members; /* by the number of their name */
};

static bool list_members(struct archive *archive, const void *bytes, size_t size, struct error *err)
{
    size_t offset = 0;
    struct tar_member member;
    enum tar_status status;
    while ((status = tar_next(bytes, size, &offset, &member)) == TAR_MEMBER) {
        uint32_t number = intern_text(&archive->names, member.name);
        array_extend(&archive->members, (size_t)number + 1);
        archive->members.items[number] = member;
    }
    if (status == TAR_FOREIGN && !archive->members.count)
        return error_set(err, "it is not a CUBE4 report");
    return status == TAR_END || error_set(err, status == TAR_CUT ? "the file is cut short" : "the file is damaged");
}

static const struct tar_member *find_member(const struct archive *archive, const char *stem, const char *ending)
{
    char name[64];
    int length = snprintf(name, sizeof name, "%s%s", stem, ending);
    uint32_t number = intern_find(&archive->names, name, length);
    return number == INTERN_NONE ? NULL : &archive->members.items[number];
}

static bool unpack(const struct tar_member *member, byte_array *text)
{
    if (member->size < 2 || member->bytes[0] != 0x1f || member->bytes[1] != 0x8b) {
        array_append(text, member->bytes, member->size);
        return true;
    }
    z_stream zlib = {.next_in = (Bytef *)member->bytes, .avail_in = member->size};
    int status = inflateInit2(&zlib, GZIP_WINDOW);
    while (status == Z_OK) {
        array_reserve(text, text->count + INFLATE_STEP);
        zlib.next_out = text->items + text->count;
        zlib.avail_out = INFLATE_STEP;
        status = inflate(&zlib, Z_NO_FLUSH);
        text->count = zlib.total_out;
    }
    inflateEnd(&zlib);
    return status == Z_STREAM_END;
}

static bool attach_values(struct cube *cube, const struct archive *archive, const struct cube_storage *storage,
                          const char *name, struct error *err)
{
    struct cube_file *file = cube_file_prepare(cube, name);
    for (uint32_t metric = 0; metric < cube->metric_count; metric++) {
        const struct tar_member *index = find_member(archive, storage[metric].member, ".index");
        const struct tar_member *data = find_member(archive, storage[metric].member, ".data");
        if ((index || data) && !(index && data && cube_file_attach(cube, file, metric, &storage[metric], index, data)))
            return error_set(err, "the values of its metric %s are damaged", cube->metrics[metric].name);
    }
    return true;
}

static bool load(struct cube *cube, const struct archive *archive, const char *name, struct error *err)
{
    const struct tar_member *anchor = find_member(archive, CUBE_ANCHOR, "");
    if (!anchor)
        return error_set(err, "it is not a CUBE4 report, as it holds no " CUBE_ANCHOR);
    byte_array text = {0};
    struct cube_storage *storage = NULL;
    bool ok = (unpack(anchor, &text) || error_set(err, "its compressed " CUBE_ANCHOR " is damaged")) &&
              cube_parse_anchor(cube, (char *)text.items, text.count, &storage, err) &&
              attach_values(cube, archive, storage, name, err);
    free(storage);
    array_free(&text);
    ARRAY_EACH (member, &archive->members) {
        const char *ending = strrchr(member->name, '.');
        if (ending && strcmp(ending, ".json") == 0)
            cube_add_member(cube, member->name, member->bytes, member->size);
    }
    return ok;
}

struct cube *cube_read_bytes(const void *bytes, size_t size, const char *name, struct error *err)
{
    struct cube *cube = cube_create();
    struct archive archive = {0};
    struct error cause;
    if (!list_members(&archive, bytes, size, &cause) || !load(cube, &archive, name, &cause)) {
        error_set(err, "cannot read %s: %s", name, cause.message);
        cube_free(cube);
        cube = NULL;
    }
    intern_free(&archive.names);
    array_free(&archive.members);
    return cube;
}

struct cube *cube_read(const char *file, struct error *err)
{
    struct cube *cube = NULL;
    struct stat status;
    void *bytes = MAP_FAILED;
    int descriptor = open(file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool opened = descriptor >= 0 && fstat(descriptor, &status) == 0;
    if (opened && (!S_ISREG(status.st_mode) || !status.st_size))
        error_set(err, "cannot read %s: it is %s", file, S_ISREG(status.st_mode) ? "empty" : "not a regular file");
    else if (!opened || (bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0)) == MAP_FAILED)
        error_errno(err, "cannot read %s", file);
    else if (!(cube = cube_read_bytes(bytes, status.st_size, file, err)))
        munmap(bytes, status.st_size);
    if (cube) {
        cube->store->mapping = bytes;
        cube->store->mapping_size = status.st_size;
    }
    if (descriptor >= 0)
        close(descriptor);
    return cube;
}
