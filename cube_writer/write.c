#include "cube_writer/write.h"
#include "common/files.h"
#include "cube_writer/layout.h"
#include "cube_writer/source.h"
#include "cube_writer/tar.h"

#include <errno.h>
#include <zlib.h>

#define STREAM_BUFFER_BYTES (256 << 10)

union stored {
    double real;
    int64_t integer;
};

struct writer {
    struct cube *cube;
    FILE *stream;
    enum cube_encoding encoding;
    struct cube_layout layout;
    double *row;
    union stored *stored;
    ARRAY(uint32_t) row_numbers;
    /* Compressed rows follow a table whose length is known only at the end, so one metric's are held. */
    ARRAY(uint64_t) table;
    byte_array streams;
    z_stream zlib;
};

void cube_file_path_ids(const struct cube *cube, uint32_t *ids)
{
    for (uint32_t path = 0, number = 0; number < cube->path_count; path = cube_next_path(cube, path, CUBE_NONE))
        ids[path] = number++;
}

static int64_t nearest_integer(double value)
{
    return value > -9e18 && value < 9e18 ? (int64_t)(value + (value < 0 ? -0.5 : 0.5)) : 0;
}

/* Moves the row into the file's order and type. Returns whether it holds anything. */
static bool encode_row(struct writer *writer, enum cube_type type)
{
    bool any = false;
    for (uint32_t i = 0; i < writer->cube->location_count; i++) {
        double *value = &writer->row[writer->layout.locations[i]];
        any |= *value != 0;
        if (type == CUBE_INTEGER)
            writer->stored[i].integer = nearest_integer(*value);
        else
            writer->stored[i].real = *value;
        *value = 0;
    }
    return any;
}

static void put_row(struct writer *writer, uint32_t number)
{
    size_t size = writer->cube->location_count * sizeof *writer->stored;
    array_push(&writer->row_numbers, number);
    if (writer->encoding == CUBE_PLAIN) {
        fwrite(writer->stored, 1, size, writer->stream);
        return;
    }
    z_stream *zlib = &writer->zlib;
    deflateReset(zlib);
    size_t room = deflateBound(zlib, size);
    array_reserve(&writer->streams, writer->streams.count + room);
    zlib->next_in = (Bytef *)writer->stored;
    zlib->avail_in = size;
    zlib->next_out = writer->streams.items + writer->streams.count;
    zlib->avail_out = room;
    if (deflate(zlib, Z_FINISH) != Z_STREAM_END)
        cube_fail(writer->cube, "cannot compress a row of the report");
    uint64_t entry[] = {(writer->row_numbers.count - 1) * size, writer->streams.count, zlib->total_out};
    array_append(&writer->table, entry, LENGTH(entry));
    writer->streams.count += zlib->total_out;
}

static bool put_data(struct writer *writer, uint32_t metric, const char *name)
{
    struct cube *cube = writer->cube;
    off_t start = tar_begin_member(writer->stream);
    fputs(writer->encoding == CUBE_PLAIN ? CUBE_PLAIN_MAGIC : CUBE_ZLIB_MAGIC, writer->stream);
    writer->row_numbers.count = writer->table.count = writer->streams.count = 0;

    uint32_t path = cube_metric_is_empty(cube, metric) ? CUBE_NONE : 0;
    for (uint32_t number = 0; path != CUBE_NONE; number++, path = cube_next_path(cube, path, CUBE_NONE))
        if (cube_accumulate(cube, metric, path, 1, writer->row) && encode_row(writer, cube->metrics[metric].type)) {
            put_row(writer, number);
            if (ferror(writer->stream))
                return false;
        }
    if (!writer->row_numbers.count) { /* pyCubexR needs a row */
        encode_row(writer, CUBE_DOUBLE);
        put_row(writer, 0);
    }
    if (writer->encoding == CUBE_ZLIB) {
        uint64_t count = writer->row_numbers.count;
        fwrite(&count, sizeof count, 1, writer->stream);
        fwrite(writer->table.items, sizeof *writer->table.items, writer->table.count, writer->stream);
        fwrite(writer->streams.items, 1, writer->streams.count, writer->stream);
    }
    return tar_end_member(writer->stream, start, name, '\0');
}

static bool put_index(struct writer *writer, const char *name)
{
    static const uint32_t byte_order = 1;
    static const unsigned char version_and_sparse[] = {0, 0, 1};
    uint32_t count = writer->row_numbers.count;
    off_t start = tar_begin_member(writer->stream);
    fputs(CUBE_INDEX_MAGIC, writer->stream);
    fwrite(&byte_order, sizeof byte_order, 1, writer->stream);
    fwrite(version_and_sparse, sizeof version_and_sparse, 1, writer->stream);
    fwrite(&count, sizeof count, 1, writer->stream);
    fwrite(writer->row_numbers.items, sizeof count, count, writer->stream);
    return tar_end_member(writer->stream, start, name, '\0');
}

static bool put_members(struct writer *writer)
{
    off_t start = tar_begin_member(writer->stream);
    cube_write_anchor(writer->cube, writer->stream, &writer->layout);
    bool ok = tar_end_member(writer->stream, start, CUBE_ANCHOR, '\n');
    for (uint32_t i = 0; ok && i < writer->cube->member_count; i++) {
        const struct cube_member *member = &writer->cube->members[i];
        start = tar_begin_member(writer->stream);
        fwrite(member->bytes, 1, member->size, writer->stream);
        ok = tar_end_member(writer->stream, start, member->name, '\n');
    }
    for (uint32_t number = 0; ok && number < writer->layout.metric_count; number++) {
        char data[32], index[32];
        snprintf(data, sizeof data, "%u.data", number);
        snprintf(index, sizeof index, "%u.index", number);
        ok = put_data(writer, writer->layout.metrics[number], data) && put_index(writer, index);
    }
    if (ok)
        tar_finish(writer->stream);
    return ok;
}

bool cube_write(struct cube *cube, const char *file, enum cube_encoding encoding, struct error *err)
{
    struct output output;
    if (!cube_check(cube, err))
        return false;
    if (!cube->metric_count || !cube->path_count || !cube->location_count)
        return error_set(err, "cannot write %s: a report needs a metric, a call path and a location", file);
    if (!output_open(&output, file, err))
        return false;

    char *buffer = xmalloc(STREAM_BUFFER_BYTES);
    setvbuf(output.stream, buffer, _IOFBF, STREAM_BUFFER_BYTES);
    struct writer writer = {
        .cube = cube,
        .stream = output.stream,
        .encoding = encoding,
        .row = xcalloc(cube->location_count, sizeof *writer.row),
        .stored = xcalloc(cube->location_count, sizeof *writer.stored),
    };
    bool ok = encoding == CUBE_PLAIN || deflateInit(&writer.zlib, Z_DEFAULT_COMPRESSION) == Z_OK;
    ok = (ok && put_members(&writer)) ||
         error_errno(err, "cannot write %s%s", file, errno == EFBIG ? " (a metric may take up to 8 GiB)" : "");
    ok = ok && cube_check(cube, err) && output_commit(&output, err);

    output_discard(&output);
    if (encoding == CUBE_ZLIB)
        deflateEnd(&writer.zlib);
    free(buffer);
    free(writer.layout.metrics);
    free(writer.layout.locations);
    free(writer.row);
    free(writer.stored);
    array_free(&writer.row_numbers);
    array_free(&writer.table);
    array_free(&writer.streams);
    return ok;
}
