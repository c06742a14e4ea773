/* Gives each node of a profile its call path, with the names that a trace would have. */
#include "common/recursion.h"
#include "convert/summary/naming.h"

/* Whether two items differ only in their parents, or those of a function also in their sites. */
static bool is_same_call(const struct path_item *path, size_t size, const struct interned *other)
{
    const char *bytes = (const char *)path;
    size_t start = offsetof(struct path_item, site_line);
    if (path->scope == RECURSION_FUNCTION) { /* the site's line comes first, and its file last */
        start = offsetof(struct path_item, line);
        size = (size_t)((const char *)memrchr(bytes, 0, size - 1) + 1 - bytes);
    }
    return other->size >= size && memcmp(bytes + start, (const char *)other->bytes + start, size - start) == 0;
}

/* The earlier path that this one continues, or 0. The profile has folded what it could without names, but not the
 * functions of unwound stacks, nor the copies of a function that a compiler makes. */
static uint32_t fold_recursion(const struct intern *paths, const struct path_item *path, size_t size)
{
    uint32_t at = path->parent;
    for (int distance = 0; at && distance < RECURSION_LONGEST_CYCLE; distance++) {
        const struct path_item *caller = intern_at(paths, at - 1);
        if (!recursion_reaches(path->scope, caller->scope))
            break;
        if (is_same_call(path, size, &paths->entries.items[at - 1]))
            return at;
        at = caller->parent;
    }
    return 0;
}

static uint32_t path_below(struct naming *naming, uint32_t parent, const struct convert_region *region,
                           const struct convert_site *site)
{
    struct path_item start = {
        parent,           site ? site->line : 0, region->line,   region->last_line,
        region->paradigm, region->role,          region->origin, recursion_scope_of(region->kind, region->paradigm)};
    const char *texts[] = {region->name, region->canonical_name, region->file, site ? site->file : ""};
    byte_array item = {0};
    array_append(&item, (const unsigned char *)&start, sizeof start);
    for (size_t i = 0; i < LENGTH(texts); i++)
        array_append(&item, texts[i], strlen(texts[i]) + 1);
    uint32_t path = fold_recursion(&naming->names->paths, (const struct path_item *)item.items, item.count);
    if (!path)
        path = intern(&naming->names->paths, item.items, item.count) + 1;
    array_free(&item);
    return path;
}

uint32_t naming_top_path(struct naming *naming, const struct convert_region *region)
{
    return path_below(naming, 0, region, NULL);
}

static uint32_t artificial_below(struct naming *naming, uint32_t parent, const char *name, OTF2_Paradigm paradigm)
{
    return path_below(
        naming, parent,
        &(struct convert_region){name, name, "", .paradigm = paradigm, .role = OTF2_REGION_ROLE_ARTIFICIAL}, NULL);
}

static size_t common_depth(const struct resolved_stack *one, const struct resolved_stack *other)
{
    size_t depth = 0;
    while (one && other && depth < one->depth && depth < other->depth && one->regions[depth] == other->regions[depth])
        depth++;
    return depth;
}

/* How many of a stack's functions are in the path that it is built on. */
static size_t repeated_depth(const struct node_paths *within, const struct resolved_stack *stack)
{
    size_t depth = common_depth(within->base_functions, stack);
    return stack && within->is_in_construct && stack->outside_construct > depth ? stack->outside_construct : depth;
}

/* The path of a stack's outermost functions. */
static uint32_t path_of_stack(struct naming *naming, const struct node_paths *within,
                              const struct resolved_stack *stack, size_t depth)
{
    uint32_t path = within->stack_base;
    for (size_t i = repeated_depth(within, stack); i < depth; i++)
        path = path_below(naming, path, &stack->regions[i]->description, NULL);
    return path;
}

static struct node_paths paths_of_sample(struct naming *naming, const struct node_paths *parent,
                                         const struct binding *binding, uint32_t into)
{
    struct node_paths paths = {.path = parent->unsampled, .unsampled = parent->unsampled, .region = parent->region};
    const struct resolved_stack *stack =
        binding->unwound ? stacks_resolve(naming->process, binding->unwound, into) : NULL;
    if (!parent->takes_samples)
        return paths;
    if (!stack || !stack->is_whole) { /* only the outermost function is sure */
        paths.path = path_of_stack(naming, parent, parent->stack, parent->stack && parent->stack->depth);
        return paths;
    }
    paths.stack = stack;
    paths.path = path_of_stack(naming, parent, stack, stack->depth);
    for (size_t i = repeated_depth(parent, stack); i < stack->depth; i++) {
        paths.caller = paths.region;
        paths.region = stack->regions[i];
    }
    return paths;
}

bool summary_binding_record(const struct profile *profile, const struct profile_node *node,
                            struct journal_record *record)
{
    const struct profile_array *pool = &profile->parts[PROFILE_POOL];
    if (node->kind != NODE_BINDING || node->least >= node->most || node->most > pool->size)
        return false;
    const unsigned char *next = (const unsigned char *)pool->items + node->least;
    struct journal_step step;
    return journal_next(&next, next + (node->most - node->least), &step, record) == JOURNAL_GENERAL;
}

static struct node_paths paths_of_visits(struct naming *naming, const struct node_paths *parent,
                                         const struct binding *binding)
{
    struct node_paths paths = {.path = parent->path, .is_hidden = !binding->region};
    if (binding->region)
        paths.path = path_below(naming, parent->path, &binding->region->description,
                                binding_in_stack(naming->process, *binding, parent->stack).site);
    paths.unsampled = paths.stack_base = paths.path;
    paths.region = binding->region ? binding->region : parent->region;
    if (binding->kind != BOUND_FUNCTION) {
        paths.base_functions = parent->stack ? parent->stack : parent->base_functions;
        paths.is_in_construct = parent->is_in_construct ||
                                (binding->region && region_model(binding->region->description.kind) == MODEL_OPENMP);
    }
    paths.is_call = binding->region && region_owns_callbacks(binding->region->description.kind);
    paths.takes_samples = !binding->declared || (binding->declared->flags & JOURNAL_RUNS_PROGRAM);
    return paths;
}

const struct summary_thread *naming_master(const struct naming *naming, uint64_t origin, uint32_t *node)
{
    uint32_t thread = profile_origin_thread(origin);
    const struct summary_thread *master = thread < naming->process->public.threads ? &naming->threads[thread] : NULL;
    *node = profile_origin_node(origin);
    return master && master->profile.index.items && *node < profile_node_count(&master->profile) ? master : NULL;
}

static bool is_program_code(const struct profile_node *node, const struct binding *binding)
{
    if (node->kind == NODE_VISITS && binding->region)
        return binding->region->description.kind == REGION_USER_CODE;
    return profile_has_binding(node);
}

/* Returns false if the node's parent or master has yet to be named. */
static bool name_node(struct naming *naming, const struct summary_thread *thread, size_t index, bool may_wait)
{
    const struct profile_node *node = &profile_nodes(&thread->profile)[index];
    const struct node_paths *parent = &thread->paths[node->parent];
    const struct binding *binding = &thread->paths[profile_binding(node)].binding;
    if (!parent->is_named)
        return false;
    struct node_paths paths = {.path = parent->path, .unsampled = parent->unsampled};
    if (node->kind == NODE_VISITS) {
        paths = paths_of_visits(naming, parent, binding);
    } else if (node->kind == NODE_STACK) {
        paths = *parent;
        paths.stack = binding->stack;
        paths.path = path_of_stack(naming, parent, paths.stack, paths.stack ? paths.stack->depth : 0);
    } else if (node->kind == NODE_GAP || node->kind == NODE_SLEEP) {
        paths.unsampled = path_of_stack(naming, parent, parent->stack, common_depth(parent->stack, binding->stack));
    } else if (node->kind == NODE_SAMPLE || node->kind == NODE_BLOCKED) {
        paths = paths_of_sample(naming, parent, binding, (uint32_t)(node->key >> 32));
    } else if (node->kind == NODE_FLUSH) {
        paths.unsampled = paths.path =
            artificial_below(naming, parent->path, "TRACE BUFFER FLUSH", OTF2_PARADIGM_MEASUREMENT_SYSTEM);
    } else if (node->kind == NODE_PAUSE) {
        paths.unsampled = paths.path = artificial_below(naming, parent->path, "MEASUREMENT OFF", OTF2_PARADIGM_USER);
    } else if (node->kind == NODE_TEAM) {
        uint32_t fork;
        const struct summary_thread *master = naming_master(naming, node->key, &fork);
        if (master && !master->paths[fork].is_named && may_wait)
            return false;
        paths.unsampled = paths.stack_base = paths.path = master ? master->paths[fork].path : 0;
    } else if (node->kind == NODE_BINDING) {
        return thread->paths[index].is_named = true;
    }
    if ((parent->is_call || parent->is_callback) && is_program_code(node, binding)) {
        paths.is_callback = true;
        paths.takes_samples = false;
        paths.unsampled = parent->unsampled;
    }
    paths.is_named = true;
    thread->paths[index] = paths;
    return true;
}

/* What a thread other than the first does outside teams has no caller, and goes below an artificial region. */
static uint32_t root_path(struct naming *naming, const struct summary_thread *thread)
{
    const struct profile_node *nodes = profile_nodes(&thread->profile);
    bool works_alone = nodes->sum;
    for (size_t i = 1; i < profile_node_count(&thread->profile); i++)
        works_alone |= !nodes[i].parent && profile_has_binding(&nodes[i]);
    return thread != naming->threads && works_alone
               ? artificial_below(naming, 0, "THREADS", OTF2_PARADIGM_MEASUREMENT_SYSTEM)
               : 0;
}

static void read_bindings(struct naming *naming, struct summary_thread *thread)
{
    const struct profile *profile = &thread->profile;
    thread->paths = xcalloc(profile_node_count(profile), sizeof *thread->paths);
    uint32_t root = root_path(naming, thread);
    thread->paths[0] = (struct node_paths){
        .path = root, .unsampled = root, .stack_base = root, .is_named = true, .takes_samples = true};
    for (size_t i = 1; i < profile_node_count(profile); i++) {
        struct journal_record record = {0};
        if (summary_binding_record(profile, &profile_nodes(profile)[i], &record))
            thread->paths[i].binding = binding_read(naming->process, &record);
    }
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
            const struct summary_thread *thread = &naming->threads[number];
            for (size_t i = 1; thread->paths && i < profile_node_count(&thread->profile); i++)
                is_done &= thread->paths[i].is_named || name_node(naming, thread, i, round < MOST_NESTING);
        }
    }
}
