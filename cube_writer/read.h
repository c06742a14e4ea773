/* read.h - opens a .cubex file of any producer. Values stay in the file until a row is asked for. Derived metrics and
 * those with structured values are skipped. Damage inside compressed data shows only when it is reached: call
 * cube_check() before presenting results. */
#ifndef CUBE_WRITER_READ_H
#define CUBE_WRITER_READ_H
#include "cube_writer/cube.h"

/* On failure returns NULL; *err names the file and the cause. Call paths get their ids in document order, which is
 * depth first. */
struct cube *cube_read(const char *file, struct error *err);

/* The same from memory, which must outlive the cube. `name` is for messages. */
struct cube *cube_read_bytes(const void *bytes, size_t size, const char *name, struct error *err);
#endif
