/* Which module lies at an address. A sample must not call dl_iterate_phdr, whose lock the thread may be about to
 * take, so this is a copy of the loader's list that is read without a lock. Its entries never move, and are written
 * under the loader's lock. */
#include "common/linkage.h"
#include "epik/core/core.h"

enum { MOST_LOADED = 4096 };

_Atomic unsigned epk_unloads, modules_changes;

static struct loaded_entry {
    struct module_span span;
    _Atomic bool is_loaded;
    bool is_seen;
} entries[MOST_LOADED];
static _Atomic size_t entry_count;

/* The search starts behind the last entry that was found, as modules mostly come in their order. */
static int see_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    size_t *next = context, count = entry_count;
    struct linkage linkage = linkage_read_segments(module);
    struct module_span span = {linkage.start, linkage.end, linkage.bias, linkage.path, NULL};
    for (const ElfW(Phdr) *segment = linkage.segments; segment < linkage.segments + linkage.segment_count; segment++)
        if (segment->p_type == PT_GNU_EH_FRAME)
            span.frame_index = (const unsigned char *)(linkage.bias + segment->p_vaddr);
    struct loaded_entry *end = entries + count, *spare = end;
    for (size_t i = *next; i < *next + count; i++) {
        struct loaded_entry *entry = &entries[i < count ? i : i - count];
        if (!entry->is_loaded) {
            spare = entry;
        } else if (!memcmp(&entry->span, &span, sizeof span)) {
            entry->is_seen = true;
            *next = (size_t)(entry - entries) + 1;
            return 0;
        }
    }
    if (spare < entries + MOST_LOADED) {
        spare->span = span;
        spare->is_loaded = spare->is_seen = true;
        entry_count += spare == end;
    }
    return 0;
}

/* Runs for the first module only, to have the lock. */
static int renew_list(struct dl_phdr_info *module, size_t size, void *has_unloaded)
{
    static unsigned long long loads, unloads;
    (void)size;
    if (entry_count && module->dlpi_adds == loads && module->dlpi_subs == unloads)
        return 1;
    *(bool *)has_unloaded = entry_count && module->dlpi_subs != unloads;
    loads = module->dlpi_adds;
    unloads = module->dlpi_subs;
    dl_iterate_phdr(see_module, &(size_t){0});
    for (struct loaded_entry *entry = entries; entry < entries + entry_count; entry++) {
        entry->is_loaded = entry->is_seen;
        entry->is_seen = false;
    }
    modules_changes++;
    return 1;
}

void modules_refresh(void)
{
    KEEP_ERRNO;
    bool has_unloaded = false;
    struct epk_thread *thread = epk_self;
    bool was_busy = thread && epk_set_busy(thread, true);
    jump_guard_begin();
    dl_iterate_phdr(renew_list, &has_unloaded);
    if (has_unloaded && epk_recording) {
        epk_unloads++;
        threads_forget_keys(0, 0);
    }
    if (thread)
        epk_set_busy(thread, was_busy);
    jump_guard_end();
}

bool module_look_up(uintptr_t address, struct module_span *span)
{
    for (const struct loaded_entry *entry = entries, *end = entries + entry_count; entry < end; entry++)
        if (entry->is_loaded && address >= entry->span.start && address < entry->span.end) {
            *span = entry->span;
            return true;
        }
    return false;
}

bool module_find(uintptr_t address, struct module_span *span)
{
    if (module_look_up(address, span))
        return true;
    if (epk_self && epk_self->head.buffer && private_part(epk_self)->is_in_sample)
        return false;
    modules_refresh(); /* not every module announces itself */
    return module_look_up(address, span);
}
