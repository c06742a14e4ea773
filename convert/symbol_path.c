#include "convert/symbol_path.h"

#include "common/files.h"

#include <sys/stat.h>

struct symbol_path symbol_path_start(const char *search_path)
{
    struct symbol_path search = {0};
    char *copy = xstrdup(search_path);
    for (char *rest = copy, *place; (place = strsep(&rest, ":"));)
        if (*place)
            array_push(&search.places, xstrdup(place));
    free(copy);
    return search;
}

void symbol_path_free(struct symbol_path *search)
{
    string_array_free(&search->places);
}

static bool is_complete(const struct binary *binary)
{
    return binary && binary_detail(binary) == BINARY_LINES;
}

/* Takes the path. */
static void consider(char *path, const struct binary_identity *identity, struct binary **best)
{
    struct stat file;
    bool may_be = !is_complete(*best) && stat(path, &file) == 0 && S_ISREG(file.st_mode) &&
                  (identity->id_size ||
                   ((uint64_t)file.st_size == identity->size && (uint64_t)file.st_mtime == identity->modified));
    struct binary *binary = may_be ? binary_open(path, identity->build_id, identity->id_size) : NULL;
    if (binary && (!*best || binary_detail(binary) > binary_detail(*best))) {
        binary_close(*best);
        *best = binary;
    } else {
        binary_close(binary);
    }
    free(path);
}

/* The layout of debuggers and distributions: .build-id/ab/cdef.debug */
static void consider_by_build_id(const char *place, const struct binary_identity *identity, struct binary **best)
{
    char *digits = xcalloc(2 * identity->id_size + 3, 1);
    for (size_t i = 0; i < identity->id_size; i++)
        snprintf(digits + 2 * i, 3, "%02x", identity->build_id[i]);
    consider(xformat("%s/.build-id/%.2s/%s.debug", place, digits, digits + 2), identity, best);
    consider(xformat("%s/.build-id/%.2s/%s", place, digits, digits + 2), identity, best);
    free(digits);
}

static void consider_directory(const char *place, const struct binary_identity *identity, struct binary **best)
{
    string_array names = {0};
    struct error ignored; /* the place may be a file */
    if (!is_complete(*best))
        directory_list(place, &names, &ignored);
    ARRAY_EACH (name, &names)
        consider(path_join(place, *name), identity, best);
    string_array_free(&names);
}

struct binary *symbol_path_find(const struct symbol_path *search, const struct binary_identity *identity)
{
    struct binary *best = NULL;
    consider(xstrdup(identity->path), identity, &best);
    ARRAY_EACH (place, &search->places) {
        consider(xstrdup(*place), identity, &best);
        consider(xformat("%s%s", *place, identity->path), identity, &best);
        consider_by_build_id(*place, identity, &best);
        consider_directory(*place, identity, &best);
    }
    return best;
}
