#include "cube_writer/read_rows.h"
#include "cube_writer/store.h"

#include <math.h>
#include <zlib.h>

enum { ORDER_AT = 11, FORMAT_AT = 17, COUNT_AT = 18, NUMBERS_AT = 22 }; /* in an index */
enum { SPARSE = 1, DENSE = 3 };
enum { TABLE_AT = 19, ENTRY_BYTES = 24 }; /* in compressed data */

struct cube_file {
    const char *name;
    uint32_t *inclusive_order; /* the call path of each row number; for exclusive metrics they are equal */
    unsigned char *inflated;
};

struct rows {
    struct cube_file *file;
    struct cube_storage storage;
    const char *metric;
    bool swapped, compressed, subtracts_callees;
    uint32_t count;
    const unsigned char *numbers; /* NULL if every row is there */
    const unsigned char *table, *data;
    size_t data_size;
    uint32_t *slots; /* by call path: 1 + its place in the data, or 0. Made on first use. */
};

static inline uint64_t load(const unsigned char *bytes, unsigned width, bool swapped)
{
    uint16_t two;
    uint32_t four;
    uint64_t eight;
    switch (width) {
    case 1:
        return *bytes;
    case 2:
        memcpy(&two, bytes, width);
        return swapped ? __builtin_bswap16(two) : two;
    case 4:
        memcpy(&four, bytes, width);
        return swapped ? __builtin_bswap32(four) : four;
    default:
        memcpy(&eight, bytes, sizeof eight);
        return swapped ? __builtin_bswap64(eight) : eight;
    }
}

static inline double value_at(const struct rows *rows, const unsigned char *bytes)
{
    uint64_t bits = load(bytes, rows->storage.width, rows->swapped);
    if (rows->storage.kind == 'f') {
        double value;
        memcpy(&value, &bits, sizeof value);
        return fabs(value) < 1e100 ? value : 0; /* an unset extreme is DBL_MAX; sums must stay finite */
    }
    unsigned unused = 64 - 8 * rows->storage.width;
    if (rows->storage.kind == 's')
        return (double)((int64_t)(bits << unused) >> unused);
    return bits > UINT64_MAX - 1024 ? 0 : (double)bits; /* a counter that ran backwards, as Cube reads it */
}

/* An inclusive metric numbers a root, then all children of each call path in depth-first order. */
struct cube_file *cube_file_prepare(struct cube *cube, const char *name)
{
    struct cube_file *file = cube_allocate(cube, 1, sizeof *file);
    *file = (struct cube_file){cube_text(cube, name), cube_allocate(cube, cube->path_count, sizeof(uint32_t)),
                               cube_allocate(cube, cube->location_count, sizeof(double))};
    for (uint32_t path = 0, number = 0; path < cube->path_count; path++) {
        if (cube->paths[path].links.parent == CUBE_NONE)
            file->inclusive_order[number++] = path;
        for (uint32_t child = cube->paths[path].links.first_child; child != CUBE_NONE;
             child = cube->paths[child].links.next_sibling)
            file->inclusive_order[number++] = child;
    }
    return file;
}

static uint32_t row_number(const struct rows *rows, uint32_t slot)
{
    return rows->numbers ? (uint32_t)load(rows->numbers + 4 * (size_t)slot, 4, rows->swapped) : slot;
}

static bool add_stored_row(struct cube *cube, const struct rows *rows, uint32_t path, double factor, double *row)
{
    if (!rows->slots[path])
        return false;
    size_t slot = rows->slots[path] - 1, size = (size_t)cube->location_count * rows->storage.width;
    const unsigned char *bytes = rows->file->inflated;
    if (rows->compressed) {
        uint64_t offset = load(rows->table + slot * ENTRY_BYTES + 8, 8, rows->swapped);
        uint64_t length = load(rows->table + slot * ENTRY_BYTES + 16, 8, rows->swapped);
        uLongf inflated = size;
        if (!length)
            return false;
        if (offset > rows->data_size || length > rows->data_size - offset ||
            uncompress(rows->file->inflated, &inflated, rows->data + offset, length) != Z_OK || inflated != size)
            return cube_fail(cube, "cannot read %s: the values of its metric %s are damaged", rows->file->name,
                             rows->metric);
    } else {
        bytes = rows->data + slot * size;
    }
    for (uint32_t i = 0; i < cube->location_count; i++)
        row[i] += factor * value_at(rows, bytes + (size_t)i * rows->storage.width);
    return true;
}

static bool stored_row(struct cube *cube, void *state, uint32_t path, double factor, double *row)
{
    struct rows *rows = state;
    if (!rows->slots) {
        rows->slots = cube_allocate(cube, cube->path_count, sizeof *rows->slots);
        for (uint32_t slot = 0; slot < rows->count; slot++) {
            uint32_t number = row_number(rows, slot);
            rows->slots[rows->storage.inclusive ? rows->file->inclusive_order[number] : number] = slot + 1;
        }
    }
    bool touched = add_stored_row(cube, rows, path, factor, row);
    if (rows->subtracts_callees)
        for (uint32_t child = cube->paths[path].links.first_child; child != CUBE_NONE;
             child = cube->paths[child].links.next_sibling)
            touched |= add_stored_row(cube, rows, child, -factor, row);
    return touched;
}

static bool starts_with(const struct tar_member *member, const char *magic)
{
    return member->size >= strlen(magic) && memcmp(member->bytes, magic, strlen(magic)) == 0;
}

static bool read_index(const struct cube *cube, struct rows *rows, const struct tar_member *index)
{
    if (index->size < COUNT_AT || !starts_with(index, CUBE_INDEX_MAGIC))
        return false;
    rows->swapped = load(index->bytes + ORDER_AT, 4, false) != 1;
    rows->count = cube->path_count;
    if (index->bytes[FORMAT_AT] == DENSE)
        return true;
    if (index->bytes[FORMAT_AT] != SPARSE || index->size < NUMBERS_AT)
        return false;
    rows->count = load(index->bytes + COUNT_AT, 4, rows->swapped);
    rows->numbers = index->bytes + NUMBERS_AT;
    if (rows->count > (index->size - NUMBERS_AT) / 4)
        return false;
    for (uint32_t slot = 0; slot < rows->count; slot++)
        if (row_number(rows, slot) >= cube->path_count)
            return false;
    return true;
}

static bool read_data(const struct cube *cube, struct rows *rows, const struct tar_member *data)
{
    size_t start = strlen(CUBE_PLAIN_MAGIC);
    rows->compressed = starts_with(data, CUBE_ZLIB_MAGIC);
    if (rows->compressed) {
        uint64_t entries = data->size < TABLE_AT ? 0 : load(data->bytes + strlen(CUBE_ZLIB_MAGIC), 8, rows->swapped);
        if (data->size < TABLE_AT || entries < rows->count || entries > (data->size - TABLE_AT) / ENTRY_BYTES)
            return false;
        rows->table = data->bytes + TABLE_AT;
        start = TABLE_AT + entries * ENTRY_BYTES;
    } else if (!starts_with(data, CUBE_PLAIN_MAGIC) ||
               (data->size - start) / rows->storage.width / cube->location_count < rows->count) {
        return false;
    }
    rows->data = data->bytes + start;
    rows->data_size = data->size - start;
    return true;
}

/* Writers store one row of zeros for an empty metric. */
static bool is_placeholder(const struct rows *rows)
{
    return rows->count == 1 && !rows->compressed && rows->data[0] == 0 &&
           memcmp(rows->data, rows->data + 1, rows->data_size - 1) == 0;
}

bool cube_file_attach(struct cube *cube, struct cube_file *file, uint32_t metric, const struct cube_storage *storage,
                      const struct tar_member *index, const struct tar_member *data)
{
    enum cube_type type = cube->metrics[metric].type;
    struct rows *rows = cube_allocate(cube, 1, sizeof *rows);
    *rows = (struct rows){
        .file = file,
        .storage = *storage,
        .metric = cube->metrics[metric].name,
        .subtracts_callees = storage->inclusive && type != CUBE_MINIMUM && type != CUBE_MAXIMUM,
    };
    if (!read_index(cube, rows, index) || (rows->count && !read_data(cube, rows, data)))
        return false;
    if (rows->count && !is_placeholder(rows))
        cube_set_source(cube, metric, stored_row, rows);
    return true;
}
