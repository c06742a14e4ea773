/* library.h - opens archives through libotf2, and keeps its errors for our own messages instead of letting it print
 * them. */
#ifndef PEARL_LOAD_LIBRARY_H
#define PEARL_LOAD_LIBRARY_H
#include <otf2/otf2.h>
#include <stdbool.h>
#include <stdint.h>

/* A reader for one thread, or NULL. Call it once on the main thread before any other thread does. */
OTF2_Reader *pearl_open_reader(const char *anchor);

/* The library's last error on this thread. */
const char *pearl_library_error(void);

enum pearl_file_state { PEARL_FILE_COMPLETE, PEARL_FILE_TRUNCATED, PEARL_FILE_EMPTY, PEARL_FILE_MISSING };

/* The library reads past the end of a truncated file, so check first. */
enum pearl_file_state pearl_inspect_file(const char *path, uint64_t *size);
#endif
