/* symbol_path.h - finds the file that a process had loaded, or its debug file, wherever it is now. It tries the
 * original path and then each entry of EPK_SYMBOL_PATH, and knows the file by its build id. */
#ifndef CONVERT_SYMBOL_PATH_H
#define CONVERT_SYMBOL_PATH_H
#include "common/array.h"
#include "convert/binary.h"

/* Without a build id, a file is known by its size and the time of its last change. */
struct binary_identity {
    const char *path;
    const unsigned char *build_id;
    size_t id_size;
    uint64_t size, modified;
};

struct symbol_path {
    string_array entries; /* directories or files */
};

/* The entries are separated by colons. */
struct symbol_path symbol_path_start(const char *search_path);
void symbol_path_free(struct symbol_path *search);

/* Of the files with that identity, the one with the most debug information, or NULL. The caller closes it. */
struct binary *symbol_path_find(const struct symbol_path *search, const struct binary_identity *identity);
#endif
