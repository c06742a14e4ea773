/* Explains a run that did not end normally. It finds deadlocks as cycles in the wait-for graph, by depth-first
 * search, and mismatched collectives by comparing the members' latest calls. Then it groups the ranks by their last
 * call path. */
#include "convert/mpi/wait_graph.h"
#include "cube_writer/json.h"

enum { MOST_STEPS = 6, MOST_VARIANTS = 4, MOST_MISMATCHES = 3 };

/* The journals of a running program are read at different moments, so brief waits may seem to form a cycle. */
#define STUCK_NS UINT64_C(100000000)

static void add_verdict(json_t *verdicts, char *text)
{
    phrase_append(&text, "", xstrdup("."));
    json_array_append_new(verdicts, cube_json_text(text));
    free(text);
}

static bool is_stuck(const struct wait_graph *graph, uint32_t node)
{
    const struct wait_node *rank = &graph->nodes.items[node];
    return node >= graph->ranks ||
           (rank->is_blocked && !rank->is_guess && (!graph->root->is_running || rank->state.nanoseconds >= STUCK_NS));
}

/* The nodes of one cycle, in order; empty if there is none. */
static rank_array find_cycle(const struct wait_graph *graph)
{
    rank_array path = {0};
    uint32_t *next_target = xcalloc(graph->nodes.count, sizeof *next_target);
    enum { NEW = 0, ON_PATH, DONE } *states = xcalloc(graph->nodes.count, sizeof *states);
    for (uint32_t start = 0; start < graph->ranks && !path.count; start++) {
        if (states[start] == NEW && is_stuck(graph, start))
            array_push(&path, start);
        while (path.count) {
            uint32_t node = *array_last(&path);
            const rank_array *targets = &graph->nodes.items[node].targets;
            states[node] = ON_PATH;
            if (next_target[node] == targets->count) {
                states[node] = DONE;
                path.count--;
                continue;
            }
            uint32_t target = targets->items[next_target[node]++];
            if (states[target] == ON_PATH) {
                size_t first = 0;
                while (path.items[first] != target)
                    first++;
                memmove(path.items, path.items + first, (path.count -= first) * sizeof *path.items);
                break;
            }
            if (states[target] == NEW && is_stuck(graph, target))
                array_push(&path, target);
        }
    }
    free(next_target);
    free(states);
    return path;
}

static bool report_deadlock(const struct wait_graph *graph, json_t *verdicts)
{
    rank_array nodes = find_cycle(graph), cycle = {0};
    ARRAY_EACH (node, &nodes)
        if (*node < graph->ranks)
            array_push(&cycle, *node);
    char *steps = NULL;
    for (size_t i = 0; i < cycle.count && i < MOST_STEPS; i++)
        phrase_append(&steps, ", ",
                      xformat("rank %u waits in %s for rank %u", cycle.items[i],
                              graph->nodes.items[cycle.items[i]].call, cycle.items[(i + 1) % cycle.count]));
    if (cycle.count > MOST_STEPS)
        phrase_append(&steps, ", ",
                      xformat("and so on around %zu ranks, back to rank %u", cycle.count, cycle.items[0]));
    bool all_are_stuck = graph->ranks > 0, all_in_mpi = true;
    for (uint32_t rank = 0; rank < graph->ranks; rank++) {
        const char *call = graph->nodes.items[rank].call;
        all_are_stuck &= is_stuck(graph, rank);
        all_in_mpi &= !*call || !strncmp(call, "MPI", strlen("MPI"));
    }
    bool may_end = false;
    for (size_t i = 0; i < (steps ? cycle.count : graph->ranks); i++)
        may_end |= graph->nodes.items[steps ? cycle.items[i] : i].state.may_act;
    const char *verdict =
        may_end ? "Possible deadlock, unless another thread or work between polls ends it" : "Deadlock";
    if (steps)
        add_verdict(verdicts, xformat("%s: %s", verdict, steps));
    else if (all_are_stuck)
        add_verdict(verdicts, xformat("%s: every rank waits %s", verdict, all_in_mpi ? "in MPI" : "for another"));
    bool is_found = steps || all_are_stuck;
    free(steps);
    array_free(&nodes);
    array_free(&cycle);
    return is_found;
}

static char *format_last_state(const struct wait_node *node)
{
    if (node->state.activity == RANK_UNKNOWN)
        return xstrdup("left no journal");
    if (node->state.activity == RANK_STOPPED)
        return xstrdup("had stopped recording");
    if (node->state.activity == RANK_EXITED)
        return xstrdup(node->state.has_finalized ? "had exited" : "had exited without MPI_Finalize");
    const char *verb = node->state.has_crashed ? "crashed" : "stood";
    if (!node->state.depth)
        return xformat("%s outside MPI", verb);
    if (!node->state.line)
        return xformat("%s in %s", verb, node->call);
    return xformat("%s in %s (%s:%u)", verb, node->call, basename(node->file), node->state.line);
}

/* The ranks at which the chains of waiting end. A wait for any rank ends at the only one that could act. */
static void report_awaited(const struct wait_graph *graph, json_t *verdicts)
{
    rank_array waiting = {0}, awaited = {0}, active = {0};
    bool *is_target = xcalloc(graph->nodes.count, sizeof *is_target);
    ARRAY_EACH (node, &graph->nodes)
        ARRAY_EACH (target, &node->targets)
            is_target[*target] = true;
    for (uint32_t rank = 0; rank < graph->ranks; rank++)
        if (!graph->nodes.items[rank].is_blocked)
            array_push(&active, rank);
    for (uint32_t rank = 0; rank < graph->ranks; rank++) {
        const struct wait_node *node = &graph->nodes.items[rank];
        if (node->is_blocked && (node->targets.count || active.count == 1))
            array_push(&waiting, rank);
        else if (is_target[rank] || (!node->is_blocked && active.count == 1))
            array_push(&awaited, rank);
    }
    if (waiting.count && awaited.count) {
        bool is_everyone = waiting.count > 1 && waiting.count + awaited.count == graph->ranks;
        char *text = is_everyone ? xstrdup("All other ranks") : format_ranks(&waiting);
        *text = is_everyone ? 'A' : 'R';
        phrase_append(&text, waiting.count > 1 ? " wait for " : " waits for ", format_ranks(&awaited));
        if (awaited.count == 1)
            phrase_append(&text, ", which ", format_last_state(&graph->nodes.items[awaited.items[0]]));
        add_verdict(verdicts, text);
    }
    free(is_target);
    array_free(&waiting);
    array_free(&awaited);
    array_free(&active);
}

/* What the members called as one of a scope's collectives, if they differ; or NULL. */
static char *format_mismatch(const struct wait_graph *graph, uint64_t identity, const struct mpi_comm *comm,
                             uint64_t position)
{
    struct intern calls = {0};
    ARRAY(rank_array) callers = {0};
    for (int side = 0; side < 2; side++)
        ARRAY_EACH (rank, &comm->sides[side]) {
            const struct collective_history *history = wait_graph_history(graph, identity, *rank);
            if (!history || history->has_several_threads || position >= history->count ||
                position + HISTORY_LENGTH < history->count || !*history->latest[position % HISTORY_LENGTH].name)
                continue;
            struct past_collective call = history->latest[position % HISTORY_LENGTH];
            if (comm->sides[1].count) /* each side names the root in its own way */
                call.root = MPI_ROOT_IS_NONE;
            uint32_t number = intern(&calls, &call, sizeof call);
            array_extend(&callers, number + 1);
            array_push(&callers.items[number], *rank);
        }
    char *text = NULL;
    for (uint32_t i = 0; i < callers.count; i++) {
        const struct past_collective *call = intern_at(&calls, i);
        array_sort(&callers.items[i], compare_ranks);
        if (callers.count > 1 && i < MOST_VARIANTS) {
            phrase_append(&text, "; ", format_ranks(&callers.items[i]));
            phrase_append(&text, " called ", xstrdup(call->name));
            if (call->root >= MPI_ROOT_IS_RANK)
                phrase_append(&text, " with root ", xformat("%u", call->root - MPI_ROOT_IS_RANK));
        }
        array_free(&callers.items[i]);
    }
    array_free(&callers);
    intern_free(&calls);
    return text;
}

/* Looks, on each scope, at the latest calls of the member that has made the fewest, and at the one after them. */
static void report_mismatches(const struct wait_graph *graph, json_t *verdicts)
{
    struct map fewest = {0};
    ARRAY_EACH (item, &graph->root->gathered[CONVERT_MPI]) {
        const struct mpi_item *head = mpi_item_of(item, MPI_ITEM_HISTORY);
        uint64_t *count = head ? map_at(&fewest, head->identity) : NULL;
        if (count && (!*count || ((const struct collective_history *)head->payload)->count < *count))
            *count = ((const struct collective_history *)head->payload)->count;
    }
    size_t found = 0;
    ARRAY_EACH (item, &graph->root->gathered[CONVERT_MPI]) {
        const struct mpi_item *head = mpi_item_of(item, MPI_ITEM_HISTORY);
        uint64_t count;
        if (!head || found == MOST_MISMATCHES || !map_remove(&fewest, head->identity, &count))
            continue;
        const struct collective_history *history = (const void *)head->payload;
        const struct mpi_comm *comm = mpi_comm_of(graph->root->state[CONVERT_MPI], history->comm_identity);
        char *calls = NULL;
        uint64_t position = count > HISTORY_LENGTH ? count - HISTORY_LENGTH : 0;
        for (; comm && position <= count && !calls; position++)
            calls = format_mismatch(graph, head->identity, comm, position);
        if (!calls)
            continue;
        char *scope = format_scope(graph, head->identity, history->comm_identity, history->kind);
        add_verdict(verdicts, xformat("Mismatched collectives on %s, at its call number %llu: %s", scope,
                                      (unsigned long long)position, calls));
        found++;
        free(scope);
        free(calls);
    }
    map_free(&fewest);
}

static json_t *describe_group(const struct wait_graph *graph, const rank_array *ranks, const char *phrase)
{
    const struct wait_node *first = &graph->nodes.items[ranks->items[0]];
    json_t *callpath = json_array();
    rank_set set = rank_set_of(ranks->items, ranks->count);
    uint64_t longest = 0;
    for (size_t i = 0; i < ranks->count; i++) {
        uint64_t nanoseconds = graph->nodes.items[ranks->items[i]].state.nanoseconds;
        longest = nanoseconds > longest ? nanoseconds : longest;
    }
    const char *name = first->callpath;
    for (uint32_t i = 0; i < first->state.depth; i++, name += strlen(name) + 1)
        json_array_append_new(callpath, cube_json_text(name));
    return json_pack("{so so so sI sf so}", "ranks", cube_json_ranks(&set), "callpath", callpath, "file",
                     cube_json_text(first->file), "line", (json_int_t)first->state.line, "seconds",
                     (double)longest / 1e9, "waits_for", cube_json_text(phrase));
}

/* Ranks with the same call path are split by what they wait for, unless that would list them one by one. */
static void describe_call_path(const struct wait_graph *graph, const rank_array *ranks, json_t *groups)
{
    struct intern phrases = {0};
    ARRAY(rank_array) alike = {0};
    ARRAY_EACH (rank, ranks) {
        const char *phrase = graph->nodes.items[*rank].phrase;
        uint32_t number = intern_text(&phrases, phrase ? phrase : "");
        array_extend(&alike, number + 1);
        array_push(&alike.items[number], *rank);
    }
    for (uint32_t i = 0; i < alike.count && alike.count <= MOST_VARIANTS; i++)
        json_array_append_new(groups, describe_group(graph, &alike.items[i], intern_at(&phrases, i)));
    if (alike.count > MOST_VARIANTS) {
        uint32_t example = !*(const char *)intern_at(&phrases, 0);
        char *phrase = xformat("different partners; rank %u, for one, for %s", alike.items[example].items[0],
                               (const char *)intern_at(&phrases, example));
        json_array_append_new(groups, describe_group(graph, ranks, phrase));
        free(phrase);
    }
    ARRAY_EACH (some, &alike)
        array_free(some);
    array_free(&alike);
    intern_free(&phrases);
}

/* Those that do not wait come first: they are the likely cause. */
static json_t *describe_groups(const struct wait_graph *graph)
{
    json_t *groups = json_array();
    struct map numbers = {0};
    ARRAY(rank_array) by_path = {0};
    for (int is_blocked = 0; is_blocked < 2; is_blocked++)
        for (uint32_t rank = 0; rank < graph->ranks; rank++) {
            const struct wait_node *node = &graph->nodes.items[rank];
            bool has_call_path = node->state.activity == RANK_COMPUTING || node->state.activity == RANK_IN_MPI;
            if (!has_call_path || node->is_blocked != is_blocked)
                continue;
            uint64_t *number = map_at(&numbers, hash_add(hash_bytes(node->file, node->text_size),
                                                         (uint64_t)node->state.line << 1 | node->is_blocked));
            *number = *number ? *number : by_path.count + 1;
            array_extend(&by_path, *number);
            array_push(&by_path.items[*number - 1], rank);
        }
    ARRAY_EACH (ranks, &by_path) {
        describe_call_path(graph, ranks, groups);
        array_free(ranks);
    }
    array_free(&by_path);
    map_free(&numbers);
    return groups;
}

json_t *last_state_explain(const struct convert_root *root)
{
    struct wait_graph graph;
    json_t *verdicts = json_array();
    wait_graph_build(&graph, root);
    report_mismatches(&graph, verdicts);
    if (!report_deadlock(&graph, verdicts))
        report_awaited(&graph, verdicts);
    json_t *explanation = json_pack("{so so}", "verdicts", verdicts, "groups", describe_groups(&graph));
    wait_graph_free(&graph);
    return explanation;
}
