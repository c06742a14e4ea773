#include "analyzer/waits/patterns.h"

#include <dlfcn.h>

void ana_patterns_start(struct ana_patterns *patterns)
{
    patterns->count = 0;
#define PATTERN(id) patterns->all[patterns->count++] = ana_pattern_##id;
#include "analyzer/waits/patterns/list.def"
#undef PATTERN
}

static bool check(const struct ana_patterns *patterns, const struct tarry_pattern *pattern, const char *file,
                  struct error *err)
{
    if (!pattern)
        return error_set(err, "%s defines no tarry_pattern", file);
    if (pattern->version != TARRY_PATTERN_VERSION)
        return error_set(err, "%s has a pattern of version %d; this scout knows version %d", file, pattern->version,
                         TARRY_PATTERN_VERSION);
    const char *name = pattern->name;
    if (!name || !*name || name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")])
        return error_set(err, "the pattern in %s needs a name of letters, digits and underscores", file);
    if (pattern->unit > TARRY_BYTES || (!pattern->on_message && !pattern->on_collective))
        return error_set(err, "the pattern in %s needs a valid unit, and on_message or on_collective", file);
    for (uint32_t i = 0; i < patterns->count; i++)
        if (strcmp(patterns->all[i].is.name, name) == 0)
            return error_set(err, "the pattern in %s is called %s, like another one", file, name);
    return patterns->count < ANA_MOST_PATTERNS ||
           error_set(err, "%s is one pattern too many: the limit is %d", file, ANA_MOST_PATTERNS - ANA_BUILTIN_COUNT);
}

bool ana_patterns_load(struct ana_patterns *patterns, const char *file, struct error *err)
{
    char *path = xformat("%s%s", strchr(file, '/') ? "" : "./", file);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    free(path);
    if (!library)
        return error_set(err, "cannot load a pattern: %s", dlerror());
    const struct tarry_pattern *pattern = dlsym(library, "tarry_pattern");
    if (!check(patterns, pattern, file, err))
        return false;
    struct tarry_pattern is = *pattern;
    is.title = is.title ? is.title : is.name;
    is.meaning = is.meaning ? is.meaning : "";
    is.advice = is.advice ? is.advice : "";
    patterns->all[patterns->count++] = (struct ana_pattern){is, .is_users = true};
    return true;
}
