#include "common/rank_set.h"

#include <ctype.h>
#include <inttypes.h>

void rank_set_add(rank_set *set, int64_t rank)
{
    if (set->count && array_last(set)->last + 1 >= rank)
        array_last(set)->last = rank;
    else
        array_push(set, (struct rank_range){rank, rank});
}

rank_set rank_set_of(const uint32_t *ascending, size_t count)
{
    rank_set set = {0};
    for (size_t i = 0; i < count; i++)
        rank_set_add(&set, ascending[i]);
    return set;
}

bool rank_set_parse(rank_set *set, const char *text)
{
    for (const char *at = text; isdigit((unsigned char)*at);) {
        char *end;
        struct rank_range range;
        range.first = range.last = strtoll(at, &end, 10);
        if (*end == '-' && isdigit((unsigned char)end[1]))
            range.last = strtoll(end + 1, &end, 10);
        if (range.last < range.first || (*end && *end != ','))
            return false;
        array_push(set, range);
        if (!*end)
            return true;
        at = end + 1;
    }
    return false;
}

bool rank_set_contains(const rank_set *set, int64_t rank)
{
    ARRAY_EACH (range, set)
        if (rank >= range->first && rank <= range->last)
            return true;
    return false;
}

char *rank_set_into_text(rank_set *set, const char *noun, size_t most_ranges)
{
    char *list = xstrdup("");
    int64_t size = 0;
    for (size_t i = 0; i < set->count; i++) {
        struct rank_range range = set->items[i];
        size += range.last - range.first + 1;
        if (i >= most_ranges)
            continue;
        char *longer = range.last > range.first
                           ? xformat("%s%s%" PRId64 "-%" PRId64, list, i ? ", " : "", range.first, range.last)
                           : xformat("%s%s%" PRId64, list, i ? ", " : "", range.first);
        free(list);
        list = longer;
    }
    char *text = set->count > most_ranges ? xformat("%" PRId64 " %ss (%s, ...)", size, noun, list)
                 : set->count             ? xformat("%s%s %s", noun, size == 1 ? "" : "s", list)
                                          : xformat("no %s", noun);
    free(list);
    array_free(set);
    return text;
}
