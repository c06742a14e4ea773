/* page.h - the report as one HTML file that works offline: a template, filled with the digest as JSON and the values in
 * base64. The code that runs in it is in browser/, embedded at build time. */
#ifndef SQUARE_PAGE_PAGE_H
#define SQUARE_PAGE_PAGE_H
#include "cube_writer/cube.h"

#include <jansson.h>

/* `digest` may be a comparison; `analysis` and `run` may be NULL. */
bool page_write(const char *file, struct cube *cube, json_t *digest, json_t *analysis, json_t *run, struct error *err);
#endif
