/* The verdicts on a run that did not end, and its ranks in groups that stood alike. */
#include "convert/mpi/waits.h"
#include "cube_writer/json.h"

enum { MOST_STEPS = 6, MOST_VARIANTS = 4, MOST_MISMATCHES = 3 };

/* The journals of a running program are read at different moments, so passing waits may seem to form a cycle. */
#define STUCK_NS UINT64_C(100000000)

static void add_verdict(json_t *verdicts, char *text)
{
    say_more(&text, "", xstrdup("."));
    json_array_append_new(verdicts, cube_json_text(text));
    free(text);
}

static bool is_stuck(const struct wait_graph *graph, uint32_t node)
{
    const struct wait_node *rank = &graph->nodes.items[node];
    return node >= graph->ranks ||
           (rank->is_blocked && !rank->is_guess && (!graph->root->is_running || rank->stand.nanoseconds >= STUCK_NS));
}

/* The nodes of one cycle, in order; empty if there is none. */
static rank_array find_cycle(const struct wait_graph *graph)
{
    rank_array path = {0};
    uint32_t *next_target = xcalloc(graph->nodes.count, sizeof *next_target);
    enum { NEW, ON_PATH, DONE } *states = xcalloc(graph->nodes.count, sizeof *states);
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

static bool name_deadlock(const struct wait_graph *graph, json_t *verdicts)
{
    rank_array nodes = find_cycle(graph), cycle = {0};
    ARRAY_EACH (node, &nodes)
        if (*node < graph->ranks)
            array_push(&cycle, *node);
    char *steps = NULL;
    for (size_t i = 0; i < cycle.count && i < MOST_STEPS; i++)
        say_more(&steps, ", ",
                 xformat("rank %u waits in %s for rank %u", cycle.items[i], graph->nodes.items[cycle.items[i]].call,
                         cycle.items[(i + 1) % cycle.count]));
    if (cycle.count > MOST_STEPS)
        say_more(&steps, ", ", xformat("and so on around %zu ranks, back to rank %u", cycle.count, cycle.items[0]));
    bool all_are_stuck = graph->ranks > 0;
    for (uint32_t rank = 0; rank < graph->ranks; rank++)
        all_are_stuck &= is_stuck(graph, rank);
    bool may_end = false;
    for (size_t i = 0; i < (steps ? cycle.count : graph->ranks); i++)
        may_end |= graph->nodes.items[steps ? cycle.items[i] : i].stand.may_act;
    const char *verdict =
        may_end ? "Possible deadlock, unless another thread or work between polls ends it" : "Deadlock";
    if (steps)
        add_verdict(verdicts, xformat("%s: %s", verdict, steps));
    else if (all_are_stuck)
        add_verdict(verdicts, xformat("%s: every rank waits in MPI", verdict));
    bool is_found = steps || all_are_stuck;
    free(steps);
    array_free(&nodes);
    array_free(&cycle);
    return is_found;
}

static char *say_place(const struct wait_node *node)
{
    if (node->stand.state == STAND_UNKNOWN)
        return xstrdup("left no journal");
    if (node->stand.state == STAND_STOPPED)
        return xstrdup("had stopped recording");
    if (node->stand.state == STAND_EXITED)
        return xstrdup(node->stand.has_finalized ? "had exited" : "had exited without MPI_Finalize");
    if (!node->stand.depth)
        return xstrdup("stood outside MPI");
    if (!node->stand.line)
        return xformat("stood in %s", node->call);
    return xformat("stood in %s (%s:%u)", node->call, basename(node->file), node->stand.line);
}

/* The ranks at which the chains of waiting end. A wait for any rank ends at the only one that could act. */
static void name_awaited(const struct wait_graph *graph, json_t *verdicts)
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
        char *text = is_everyone ? xstrdup("All other ranks") : say_ranks(&waiting);
        *text = is_everyone ? 'A' : 'R';
        say_more(&text, waiting.count > 1 ? " wait for " : " waits for ", say_ranks(&awaited));
        if (awaited.count == 1)
            say_more(&text, ", which ", say_place(&graph->nodes.items[awaited.items[0]]));
        add_verdict(verdicts, text);
    }
    free(is_target);
    array_free(&waiting);
    array_free(&awaited);
    array_free(&active);
}

/* What the members called at one position of a scope's sequence, if they differ; or NULL. */
static char *say_mismatch(const struct wait_graph *graph, uint64_t identity, const struct mpi_comm *comm,
                          uint64_t position)
{
    struct intern calls = {0};
    ARRAY(rank_array) callers = {0};
    for (int side = 0; side < 2; side++)
        ARRAY_EACH (rank, &comm->sides[side]) {
            const struct stand_sequence *sequence = wait_sequence(graph, identity, *rank);
            if (!sequence || sequence->has_several_threads || position >= sequence->count ||
                position + STAND_HISTORY < sequence->count || !*sequence->latest[position % STAND_HISTORY].name)
                continue;
            struct stand_call call = sequence->latest[position % STAND_HISTORY];
            if (comm->sides[1].count) /* each side names the root in its own way */
                call.root = MPI_ROOT_IS_NONE;
            uint32_t number = intern(&calls, &call, sizeof call);
            array_extend(&callers, number + 1);
            array_push(&callers.items[number], *rank);
        }
    char *text = NULL;
    for (uint32_t i = 0; i < callers.count; i++) {
        const struct stand_call *call = intern_at(&calls, i);
        array_sort(&callers.items[i], compare_ranks);
        if (callers.count > 1 && i < MOST_VARIANTS) {
            say_more(&text, "; ", say_ranks(&callers.items[i]));
            say_more(&text, " called ", xstrdup(call->name));
            if (call->root >= MPI_ROOT_IS_RANK)
                say_more(&text, " with root ", xformat("%u", call->root - MPI_ROOT_IS_RANK));
        }
        array_free(&callers.items[i]);
    }
    array_free(&callers);
    intern_free(&calls);
    return text;
}

/* Looks, on each scope, at the latest calls of the member that has made the fewest, and at the one after them. */
static void name_mismatches(const struct wait_graph *graph, json_t *verdicts)
{
    struct map fewest = {0};
    ARRAY_EACH (note, &graph->root->notes[CONVERT_MPI]) {
        const struct mpi_note *head = mpi_note_of(note, MPI_NOTE_SEQUENCE);
        uint64_t *count = head ? map_at(&fewest, head->identity) : NULL;
        if (count && (!*count || ((const struct stand_sequence *)head->payload)->count < *count))
            *count = ((const struct stand_sequence *)head->payload)->count;
    }
    size_t found = 0;
    ARRAY_EACH (note, &graph->root->notes[CONVERT_MPI]) {
        const struct mpi_note *head = mpi_note_of(note, MPI_NOTE_SEQUENCE);
        uint64_t count;
        if (!head || found == MOST_MISMATCHES || !map_remove(&fewest, head->identity, &count))
            continue;
        const struct stand_sequence *sequence = (const void *)head->payload;
        const struct mpi_comm *comm = mpi_comm_of(graph->root->state[CONVERT_MPI], sequence->comm_identity);
        char *calls = NULL;
        uint64_t position = count > STAND_HISTORY ? count - STAND_HISTORY : 0;
        for (; comm && position <= count && !calls; position++)
            calls = say_mismatch(graph, head->identity, comm, position);
        if (!calls)
            continue;
        char *scope = say_scope(graph, head->identity, sequence->comm_identity, sequence->kind);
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
        uint64_t nanoseconds = graph->nodes.items[ranks->items[i]].stand.nanoseconds;
        longest = nanoseconds > longest ? nanoseconds : longest;
    }
    const char *name = first->callpath;
    for (uint32_t i = 0; i < first->stand.depth; i++, name += strlen(name) + 1)
        json_array_append_new(callpath, cube_json_text(name));
    return json_pack("{so so so sI sf so}", "ranks", cube_json_ranks(&set), "callpath", callpath, "file",
                     cube_json_text(first->file), "line", (json_int_t)first->stand.line, "seconds",
                     (double)longest / 1e9, "waits_for", cube_json_text(phrase));
}

/* Ranks at one place are split by what they wait for, unless that would list them one by one. */
static void describe_place(const struct wait_graph *graph, const rank_array *ranks, json_t *groups)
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
    ARRAY(rank_array) places = {0};
    for (int is_blocked = 0; is_blocked < 2; is_blocked++)
        for (uint32_t rank = 0; rank < graph->ranks; rank++) {
            const struct wait_node *node = &graph->nodes.items[rank];
            if (node->stand.state < STAND_COMPUTING || node->is_blocked != is_blocked)
                continue;
            uint64_t *number = map_at(&numbers, hash_add(hash_bytes(node->file, node->text_size),
                                                         (uint64_t)node->stand.line << 1 | node->is_blocked));
            *number = *number ? *number : places.count + 1;
            array_extend(&places, *number);
            array_push(&places.items[*number - 1], rank);
        }
    ARRAY_EACH (ranks, &places) {
        describe_place(graph, ranks, groups);
        array_free(ranks);
    }
    array_free(&places);
    map_free(&numbers);
    return groups;
}

json_t *standing_explain(const struct convert_root *root)
{
    struct wait_graph graph;
    json_t *verdicts = json_array();
    wait_graph_build(&graph, root);
    name_mismatches(&graph, verdicts);
    if (!name_deadlock(&graph, verdicts))
        name_awaited(&graph, verdicts);
    json_t *standing = json_pack("{so so}", "verdicts", verdicts, "groups", describe_groups(&graph));
    wait_graph_free(&graph);
    return standing;
}
