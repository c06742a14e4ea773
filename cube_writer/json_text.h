/* json_text.h - text from a user's program as a JSON value. Its callers link Jansson. */
#ifndef CUBE_WRITER_JSON_TEXT_H
#define CUBE_WRITER_JSON_TEXT_H
#include <jansson.h>

/* Any bytes as a JSON string, cleaned as by cube_clean_text. */
json_t *cube_json_text(const char *text);
#endif
