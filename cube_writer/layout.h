/* layout.h - the order in which a file lists what a cube holds, and the anchor that says so. */
#ifndef CUBE_WRITER_LAYOUT_H
#define CUBE_WRITER_LAYOUT_H
#include "cube_writer/cube.h"

#include <stdio.h>

#define CUBE_ANCHOR "anchor.xml"
#define CUBE_INDEX_MAGIC "CUBEX.INDEX"
#define CUBE_PLAIN_MAGIC "CUBEX.DATA"
#define CUBE_ZLIB_MAGIC "ZCUBEX.DATA"

/* Each array maps an id in the file to the id in the cube. */
struct cube_layout {
    uint32_t *metrics, *locations;
    uint32_t metric_count;
};

/* Writes anchor.xml and fills the layout, whose arrays the caller frees. */
void cube_write_anchor(const struct cube *cube, FILE *stream, struct cube_layout *layout);

/* Adds the definitions of an anchor to an empty cube. `members` gets, for each metric of the cube, how its values are
 * stored; the caller frees it, also after a failure. */
struct cube_storage {
    char member[24]; /* the number in N.index and N.data */
    bool inclusive;
    char kind; /* 'f'loating, 's'igned or 'u'nsigned */
    unsigned char width;
};
bool cube_parse_anchor(struct cube *cube, char *text, size_t size, struct cube_storage **members, struct error *err);
#endif
