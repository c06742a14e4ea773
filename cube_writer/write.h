/* write.h - writes a cube as a .cubex file, one row at a time. Derived metrics are never held. */
#ifndef CUBE_WRITER_WRITE_H
#define CUBE_WRITER_WRITE_H
#include "cube_writer/cube.h"

/* Stored in the attribute below. A reader refuses a report with a higher one. */
#define CUBE_FORMAT_VERSION 1
#define CUBE_FORMAT_ATTRIBUTE "Tarry format"

enum cube_encoding { CUBE_PLAIN, CUBE_ZLIB };

/* Replaces `file` only once the new report is whole; a failure leaves nothing behind. */
bool cube_write(struct cube *cube, const char *file, enum cube_encoding encoding, struct error *err);

/* The file numbers call paths depth first, and locations host by host. This sets ids[path_count] to the cnode id of
 * each call path, for trace.stat and analysis.json. Call paths that were defined in depth-first order keep their ids.
 * Outside the cube, name a location by rank and thread. */
void cube_file_path_ids(const struct cube *cube, uint32_t *ids);
#endif
