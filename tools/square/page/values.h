/* values.h - a cube's values within the size that a page may have.
 *
 * Sums over all locations are exact. Equal rows are stored once. If the rows still take too much room,
 * they become 32-bit numbers, and then the least important are averaged over neighbouring locations. */
#ifndef SQUARE_PAGE_VALUES_H
#define SQUARE_PAGE_VALUES_H
#include "common/array.h"
#include "cube_writer/cube.h"

#include <jansson.h>

/* The call paths that the page shows. In a huge tree, the lightest are folded into their callers. */
struct page_paths {
    uint32_t count;
    uint32_t *kept;         /* ids in the cube, depth first */
    uint32_t *owner;        /* by id in the cube: the index in `kept` that shows it */
    uint32_t *first, *next; /* the other way: lists by index in `kept` */
};

/* Those that the digest names as a "cnode" are always kept, as the page links to them. */
struct page_paths page_paths_choose(struct cube *cube, json_t *digest);
void page_paths_free(struct page_paths *paths);

struct page_values {
    json_t *cells; /* by metric id in the cube: [call path, row, call path, row, ...] */
    json_t *rows; /* [total, offset in `bytes`, locations per value, ...]; the last is 0 for a constant row, whose value
                     replaces the offset */
    byte_array bytes;
    size_t width; /* of a number in `bytes`: 4 or 8, little-endian */
};

/* Keeps to about so many characters of the page, if it can. The caller frees the parts. */
struct page_values page_values_pack(struct cube *cube, const struct page_paths *paths, size_t room);
#endif
