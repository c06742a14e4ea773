/* binary.h - an ELF file's symbols and debug information, also from a separate debug file.
 * Addresses are the file's own. Constant strings live until binary_close; the caller frees the others. */
#ifndef EPIK_CONVERT_BINARY_H
#define EPIK_CONVERT_BINARY_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct binary;

struct binary_declaration {
    char *file; /* or NULL */
    uint32_t line;
    const char *fortran_name; /* without the underscore of its symbol; NULL in other languages */
};

struct binary *binary_open(const char *path); /* NULL if it is no ELF file */
void binary_close(struct binary *binary);     /* accepts NULL */
bool binary_has_build_id(struct binary *binary, const void *id, size_t size);

/* The function that holds the address, or NULL. */
const char *binary_symbol(struct binary *binary, uint64_t address, uint64_t *start);
struct binary_declaration binary_declaration(struct binary *binary, uint64_t start);
char *binary_line(struct binary *binary, uint64_t address, uint32_t *line); /* the file, or NULL */
#endif
