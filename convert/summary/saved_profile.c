#include "convert/summary/saved_profile.h"

#include <sys/stat.h>
#include <unistd.h>

static bool refers_to(const struct profile *profile, uint64_t binding)
{
    return !binding || (binding < profile_node_count(profile) && profile_nodes(profile)[binding].kind == NODE_BINDING);
}

static bool is_sound(const struct profile *profile)
{
    size_t count = profile_node_count(profile);
    if (profile->parts[PROFILE_STATE].size != sizeof(struct profile_state) || !count || !profile_depth(profile) ||
        profile->parts[PROFILE_NODES].size % sizeof(struct profile_node) ||
        profile->parts[PROFILE_FRAMES].size % sizeof(struct profile_frame))
        return false;
    bool ok = profile_state(profile)->counted_in < count && profile_state(profile)->latest_blocked < count &&
              !profile_frames(profile)->type && profile_nodes(profile)->kind == NODE_ROOT;
    for (size_t i = 1; i < count; i++) {
        const struct profile_node *node = &profile_nodes(profile)[i];
        ok &= node->parent < i && refers_to(profile, profile_binding(node));
        ok &= node->kind != NODE_RECURSION || node->most < i;
    }
    for (size_t i = 0; i < profile_depth(profile); i++) {
        const struct profile_frame *frame = &profile_frames(profile)[i];
        ok &= frame->node < count && frame->here < count && refers_to(profile, frame->binding);
    }
    for (size_t slot = 0; slot < JOURNAL_SLOTS; slot++)
        ok &= refers_to(profile, profile_state(profile)->slots[slot]);
    return ok;
}

bool saved_profile_read(int file, const struct profile_header *header, struct profile *profile)
{
    struct stat status = {0};
    fstat(file, &status);
    uint64_t offset = header->offset, length = (uint64_t)status.st_size;
    for (int part = 0; part < PROFILE_PARTS; offset += header->sizes[part++]) {
        uint64_t size = header->sizes[part];
        void *items = offset <= length && size <= length - offset ? profile_append(profile, part, size) : NULL;
        if (!items || pread(file, items, size, (off_t)offset) != (ssize_t)size)
            return false;
    }
    return profile_checksum(profile) == header->checksum && is_sound(profile) && profile_reindex(profile);
}
