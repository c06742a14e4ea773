/* Saves state that changes, such as a profile, so that a crash leaves one version whole: a new one goes before the
 * last if it fits there, and else behind it. */
#include "epik/core/core.h"
#include "journal/profile/profile.h"

bool parts_save(struct saved_parts *saved, int file, uint64_t first_offset, const struct profile_array *parts,
                size_t count)
{
    uint64_t size = 0;
    for (size_t part = 0; part < count; part++)
        size += parts[part].size;
    saved->start = saved->end = !saved->end || first_offset + size <= saved->start ? first_offset : saved->end;
    for (size_t part = 0; part < count; saved->end += parts[part++].size)
        if (!system_write_at(file, parts[part].items, parts[part].size, saved->end))
            return false;
    return true;
}
