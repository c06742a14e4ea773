/* binary.h - looks up addresses in an ELF file's symbols and DWARF debug information, also from a separate debug
 * file. It uses libdw, and binary search in sorted address ranges.
 *
 * Addresses are the file's own. Constant strings live until binary_close; the caller frees the others. */
#ifndef CONVERT_BINARY_H
#define CONVERT_BINARY_H
#include "common/array.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct binary;

struct binary_declaration {
    char *file; /* or NULL */
    uint32_t line;
    const char *fortran_name; /* without the underscore of its symbol; NULL in other languages */
};

/* NULL if it is no ELF file, or if `id_size` is not 0 and it has another build id. */
struct binary *binary_open(const char *path, const void *build_id, size_t id_size);
void binary_close(struct binary *binary); /* accepts NULL */

enum binary_detail { BINARY_STRIPPED, BINARY_SYMBOLS, BINARY_LINES };
enum binary_detail binary_detail(const struct binary *binary);

/* The function that holds the address, or NULL. */
const char *binary_symbol(struct binary *binary, uint64_t address, uint64_t *start);
/* The one that lies so many functions after it, or NULL. */
const char *binary_symbol_beside(const struct binary *binary, uint64_t address, int distance);
bool binary_is_plt(struct binary *binary, uint64_t address); /* the linker's stubs for calls into libraries */
struct binary_declaration binary_declaration(struct binary *binary, uint64_t start);

/* A function whose code the compiler has put into another. */
struct binary_inlined {
    const char *name, *symbol; /* the second is NULL where the compiler gives none */
    char *file, *call_file;    /* or NULL */
    uint32_t line, call_line;
    uint64_t size;    /* of this copy's code */
    uint32_t callers; /* how many functions of its compilation unit it is inlined into */
};
typedef ARRAY(struct binary_inlined) binary_inlined_array;
/* Those that hold the address, outermost first. */
binary_inlined_array binary_inlined_at(struct binary *binary, uint64_t address);
bool binary_is_library_header(const char *file); /* of C, C++, CUDA C++ or Rust */

char *binary_line(struct binary *binary, uint64_t address, uint32_t *line); /* the file, or NULL */
#endif
