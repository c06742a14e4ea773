/* Gives each node of a profile its call path, with the names that a trace would have. */
#include "convert/summary/naming.h"

static uint32_t path_below(struct naming *naming, uint32_t parent, const struct convert_region *region,
                           const struct convert_site *site)
{
    struct path_mail start = {parent,           site ? site->line : 0, region->line,   region->last_line,
                              region->paradigm, region->role,          region->origin, 0};
    const char *texts[] = {region->name, region->canonical_name, region->file, site ? site->file : ""};
    byte_array mail = {0};
    array_append(&mail, (const unsigned char *)&start, sizeof start);
    for (size_t i = 0; i < LENGTH(texts); i++)
        array_append(&mail, texts[i], strlen(texts[i]) + 1);
    uint32_t path = intern(&naming->names->paths, mail.items, mail.count) + 1;
    array_free(&mail);
    return path;
}

static uint32_t artificial_below(struct naming *naming, uint32_t parent, const char *name, OTF2_Paradigm paradigm)
{
    return path_below(
        naming, parent,
        &(struct convert_region){name, name, "", .paradigm = paradigm, .role = OTF2_REGION_ROLE_ARTIFICIAL}, NULL);
}

static size_t common_depth(const struct stack *one, const struct stack *other)
{
    size_t depth = 0;
    while (one && other && depth < one->depth && depth < other->depth && one->regions[depth] == other->regions[depth])
        depth++;
    return depth;
}

/* The path of a stack's outermost functions. */
static uint32_t path_of_stack(struct naming *naming, const struct place *within, const struct stack *stack,
                              size_t depth)
{
    uint32_t path = within->floor;
    for (size_t i = common_depth(within->shown, stack); i < depth; i++)
        path = path_below(naming, path, &stack->regions[i]->description, NULL);
    return path;
}

static struct binding read_binding(struct naming *naming, const struct profile *profile,
                                   const struct profile_node *node)
{
    const struct profile_array *pool = &profile->parts[PROFILE_POOL];
    if (node->least >= node->most || node->most > pool->size)
        return (struct binding){0};
    const unsigned char *next = (const unsigned char *)pool->items + node->least;
    struct journal_step step;
    struct journal_record record = {0};
    return journal_next(&next, next + (node->most - node->least), &step, &record) == JOURNAL_GENERAL
               ? binding_read(naming->process, &record)
               : (struct binding){0};
}

static struct place place_of_visits(struct naming *naming, const struct place *parent, const struct binding *binding)
{
    struct place place = {.path = parent->path, .is_hidden = !binding->region};
    if (binding->region)
        place.path = path_below(naming, parent->path, &binding->region->description, binding->site);
    place.rest = place.floor = place.path;
    if (binding->kind != BOUND_FUNCTION)
        place.shown = parent->stack ? parent->stack : parent->shown;
    place.takes_samples = !binding->declared || (binding->declared->flags & JOURNAL_RUNS_PROGRAM);
    return place;
}

const struct thread *naming_master(const struct naming *naming, uint64_t origin, uint32_t *node)
{
    uint64_t thread = (origin - 1) >> 32;
    const struct thread *master = thread < naming->process->public.threads ? &naming->threads[thread] : NULL;
    *node = (uint32_t)(origin - 1);
    return master && master->profile.index.items && *node < profile_node_count(&master->profile) ? master : NULL;
}

/* Returns false if the node's parent or master has yet to be named. */
static bool name_node(struct naming *naming, const struct thread *thread, size_t index, bool may_wait)
{
    const struct profile_node *node = &profile_nodes(&thread->profile)[index];
    const struct place *parent = &thread->places[node->parent];
    bool has_binding = node->kind >= NODE_VISITS && node->kind <= NODE_SAMPLE;
    const struct binding *binding = &thread->places[has_binding ? node->key : 0].binding;
    if (!parent->is_named)
        return false;
    struct place place = {.path = parent->path, .rest = parent->rest};
    if (node->kind == NODE_VISITS) {
        place = place_of_visits(naming, parent, binding);
    } else if (node->kind == NODE_STACK) {
        place = *parent;
        place.stack = binding->stack;
        place.path = path_of_stack(naming, parent, place.stack, place.stack ? place.stack->depth : 0);
    } else if (node->kind == NODE_GAP || node->kind == NODE_SLEEP) {
        place.rest = path_of_stack(naming, parent, parent->stack, common_depth(parent->stack, binding->stack));
    } else if (node->kind == NODE_SAMPLE) {
        bool is_whole = binding->stack && binding->stack->is_whole;
        place.path = is_whole ? path_of_stack(naming, parent, binding->stack, binding->stack->depth) : parent->rest;
    } else if (node->kind == NODE_FLUSH) {
        place.rest = place.path =
            artificial_below(naming, parent->path, "TRACE BUFFER FLUSH", OTF2_PARADIGM_MEASUREMENT_SYSTEM);
    } else if (node->kind == NODE_PAUSE) {
        place.rest = place.path = artificial_below(naming, parent->path, "MEASUREMENT OFF", OTF2_PARADIGM_USER);
    } else if (node->kind == NODE_TEAM) {
        uint32_t fork;
        const struct thread *master = naming_master(naming, node->key, &fork);
        if (master && !master->places[fork].is_named && may_wait)
            return false;
        place.rest = place.floor = place.path = master ? master->places[fork].path : 0;
    } else if (node->kind == NODE_BINDING) {
        return thread->places[index].is_named = true;
    }
    place.is_named = true;
    thread->places[index] = place;
    return true;
}

/* What a further thread does outside teams has no caller. */
static uint32_t root_path(struct naming *naming, const struct thread *thread)
{
    const struct profile_node *nodes = profile_nodes(&thread->profile);
    bool works_alone = nodes->sum;
    for (size_t i = 1; i < profile_node_count(&thread->profile); i++)
        works_alone |= !nodes[i].parent && nodes[i].kind >= NODE_VISITS && nodes[i].kind <= NODE_SAMPLE;
    return thread != naming->threads && works_alone
               ? artificial_below(naming, 0, "THREADS", OTF2_PARADIGM_MEASUREMENT_SYSTEM)
               : 0;
}

static void read_bindings(struct naming *naming, struct thread *thread)
{
    const struct profile *profile = &thread->profile;
    thread->places = xcalloc(profile_node_count(profile), sizeof *thread->places);
    uint32_t root = root_path(naming, thread);
    thread->places[0] =
        (struct place){.path = root, .rest = root, .floor = root, .is_named = true, .takes_samples = true};
    for (size_t i = 1; i < profile_node_count(profile); i++)
        if (profile_nodes(profile)[i].kind == NODE_BINDING)
            thread->places[i].binding = read_binding(naming, profile, &profile_nodes(profile)[i]);
}

/* Nested teams may refer from thread to thread in any order. */
void naming_find_paths(struct naming *naming)
{
    enum { MOST_NESTING = 64 };
    for (uint32_t number = 0; number < naming->process->public.threads; number++)
        if (naming->threads[number].profile.index.items)
            read_bindings(naming, &naming->threads[number]);
    bool is_done = false;
    for (int round = 0; !is_done; round++) {
        is_done = true;
        for (uint32_t number = 0; number < naming->process->public.threads; number++) {
            const struct thread *thread = &naming->threads[number];
            for (size_t i = 1; thread->places && i < profile_node_count(&thread->profile); i++)
                is_done &= thread->places[i].is_named || name_node(naming, thread, i, round < MOST_NESTING);
        }
    }
}
