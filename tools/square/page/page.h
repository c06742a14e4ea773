/* page.h - the report as one HTML file that works offline: a template, filled with the digest as JSON and the values in
 * base64. The code that runs in it is in browser/, embedded at build time. */
#ifndef SQUARE_PAGE_PAGE_H
#define SQUARE_PAGE_PAGE_H
#include "cube_writer/cube.h"

#include <jansson.h>

struct page_content {
    struct cube *cube;
    json_t *digest;         /* or a comparison, or the scaling of several runs */
    json_t *analysis, *run; /* may be NULL */
    const char *experiment; /* as the user named it, for the commands that the page offers; NULL for a lone report */
    bool with_source;
};

bool page_write(const char *file, const struct page_content *content, struct error *err);
#endif
