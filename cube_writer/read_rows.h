/* read_rows.h - a metric's index and data members as the source of its rows. */
#ifndef CUBE_WRITER_READ_ROWS_H
#define CUBE_WRITER_READ_ROWS_H
#include "cube_writer/layout.h"
#include "cube_writer/tar.h"

/* What the metrics of one file share. It belongs to the cube. */
struct cube_file;
struct cube_file *cube_file_prepare(struct cube *cube, const char *name);

/* False if the members do not fit each other or the anchor. Their bytes must outlive the cube. */
bool cube_file_attach(struct cube *cube, struct cube_file *file, uint32_t metric, const struct cube_storage *storage,
                      const struct tar_member *index, const struct tar_member *data);
#endif
