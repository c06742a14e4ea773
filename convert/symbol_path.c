#include "convert/symbol_path.h"

#include "common/files.h"

#include <sys/stat.h>

struct symbol_path symbol_path_start(const char *search_path)
{
    struct symbol_path search = {0};
    char *copy = xstrdup(search_path);
    for (char *rest = copy, *entry; (entry = strsep(&rest, ":"));)
        if (*entry)
            array_push(&search.entries, xstrdup(entry));
    free(copy);
    return search;
}

void symbol_path_free(struct symbol_path *search)
{
    string_array_free(&search->entries);
}

static bool is_complete(const struct binary *binary)
{
    return binary && binary_detail(binary) == BINARY_LINES;
}

static bool says_more(const struct binary *binary, const struct binary *other)
{
    static const int worth[] = {[BINARY_STRIPPED] = 0, [BINARY_SYMBOLS] = 1, [BINARY_LINES] = 2};
    return worth[binary_detail(binary)] > worth[binary_detail(other)];
}

/* Replaces *best if the file at `path` is the same binary, and says more. Frees the path. */
static void consider(char *path, const struct binary_identity *identity, struct binary **best)
{
    struct stat file;
    bool may_be = !is_complete(*best) && stat(path, &file) == 0 && S_ISREG(file.st_mode) &&
                  (identity->id_size ||
                   ((uint64_t)file.st_size == identity->size && (uint64_t)file.st_mtime == identity->modified));
    struct binary *binary = may_be ? binary_open(path, identity->build_id, identity->id_size) : NULL;
    if (binary && (!*best || says_more(binary, *best))) {
        binary_close(*best);
        *best = binary;
    } else {
        binary_close(binary);
    }
    free(path);
}

/* The layout of debuggers and distributions: .build-id/ab/cdef.debug */
static void consider_by_build_id(const char *entry, const struct binary_identity *identity, struct binary **best)
{
    char *digits = xcalloc(2 * identity->id_size + 3, 1);
    for (size_t i = 0; i < identity->id_size; i++)
        snprintf(digits + 2 * i, 3, "%02x", identity->build_id[i]);
    consider(xformat("%s/.build-id/%.2s/%s.debug", entry, digits, digits + 2), identity, best);
    consider(xformat("%s/.build-id/%.2s/%s", entry, digits, digits + 2), identity, best);
    free(digits);
}

static void consider_directory(const char *entry, const struct binary_identity *identity, struct binary **best)
{
    string_array names = {0};
    struct error ignored; /* the entry may be a file */
    if (!is_complete(*best))
        directory_list(entry, &names, &ignored);
    ARRAY_EACH (name, &names)
        consider(path_join(entry, *name), identity, best);
    string_array_free(&names);
}

struct binary *symbol_path_find(const struct symbol_path *search, const struct binary_identity *identity)
{
    struct binary *best = NULL;
    consider(xstrdup(identity->path), identity, &best);
    ARRAY_EACH (entry, &search->entries) {
        consider(xstrdup(*entry), identity, &best);
        consider(xformat("%s%s", *entry, identity->path), identity, &best);
        consider_by_build_id(*entry, identity, &best);
        consider_directory(*entry, identity, &best);
    }
    return best;
}
