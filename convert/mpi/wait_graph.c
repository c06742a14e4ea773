#include "convert/mpi/wait_graph.h"

#include "common/rank_set.h"

enum { MOST_RANGES = 8, MOST_PHRASES = 3 };
#define ANY_RANK UINT32_MAX

int compare_ranks(const void *left, const void *right)
{
    return (*(const uint32_t *)left > *(const uint32_t *)right) - (*(const uint32_t *)left < *(const uint32_t *)right);
}

void phrase_append(char **text, const char *separator, char *more)
{
    char *longer = xformat("%s%s%s", *text ? *text : "", *text ? separator : "", more);
    free(*text);
    free(more);
    *text = longer;
}

char *format_ranks(const rank_array *ranks)
{
    rank_set set = rank_set_of(ranks->items, ranks->count);
    return rank_set_into_text(&set, "rank", MOST_RANGES);
}

char *format_scope(const struct wait_graph *graph, uint64_t identity, uint64_t comm_identity, enum mpi_scope_kind kind)
{
    const struct mpi_root *own = graph->root->state[CONVERT_MPI];
    const struct mpi_comm *comm = mpi_comm_of(own, comm_identity);
    const char *name = mpi_name_of(own, identity);
    if (*name)
        return xstrdup(name);
    if (kind == MPI_SCOPE_COMM)
        return xformat("communicator %td of %zu ranks", comm ? comm - own->comms.items : 0,
                       comm ? comm->sides[0].count + comm->sides[1].count : 0);
    char *text = xstrdup(kind == MPI_SCOPE_WINDOW ? "a window on" : "a file on");
    phrase_append(&text, " ", format_scope(graph, comm_identity, comm_identity, MPI_SCOPE_COMM));
    return text;
}

static uint64_t key_of(uint64_t identity, uint64_t number)
{
    return hash_add(hash_add(0, identity), number);
}

static uint64_t channel_key(uint64_t identity, uint32_t rank, uint32_t peer, int32_t tag)
{
    return hash_add(key_of(identity, (uint64_t)rank << 32 | peer), (uint32_t)tag);
}

const struct collective_history *wait_graph_history(const struct wait_graph *graph, uint64_t identity, uint32_t rank)
{
    const uint64_t *found = map_find(&graph->histories, key_of(identity, rank));
    return found ? (const void *)(uintptr_t)*found : NULL;
}

/* The ranks that a rank can name as peers, or NULL on MPI_COMM_SELF. */
static const rank_array *peers_of(const struct wait_graph *graph, uint64_t identity, uint32_t rank)
{
    const struct mpi_comm *comm = mpi_comm_of(graph->root->state[CONVERT_MPI], identity);
    if (!comm || identity == MPI_IDENTITY_SELF)
        return NULL;
    return &comm->sides[comm->sides[1].count && !map_find(&graph->sides, key_of(identity, rank))];
}

static uint32_t world_rank(const struct wait_graph *graph, uint64_t identity, uint32_t rank, int32_t peer)
{
    const rank_array *peers = peers_of(graph, identity, rank);
    return peers && (size_t)peer < peers->count ? peers->items[peer] : rank;
}

static void read_state(struct wait_node *node, const struct gather_item *item)
{
    const unsigned char *payload = ((const struct mpi_item *)item->bytes)->payload;
    memcpy(&node->state, payload, sizeof node->state);
    node->awaits = (const void *)(payload + sizeof node->state);
    node->file = (const char *)(node->awaits + node->state.await_count);
    node->text_size = (size_t)((const char *)payload + mpi_payload_size(item) - node->file);
    node->callpath = node->file + strlen(node->file) + 1;
    const char *name = node->callpath;
    for (uint32_t i = 0; i < node->state.depth; i++, name += strlen(name) + 1)
        node->call = name;
}

/* A channel's entry is how many messages its sender has sent that its receiver has not accounted for. */
static void count_in_flight(struct wait_graph *graph, uint64_t identity, uint32_t from, uint32_t to, int32_t tag,
                            uint64_t change)
{
    if (!change)
        return;
    *map_at(&graph->channels, channel_key(identity, from, to, tag)) += change;
    if (from != ANY_RANK)
        *map_at(&graph->channels, channel_key(identity, ANY_RANK, to, tag)) += change;
}

static void read_channels(struct wait_graph *graph, const struct gather_item *item)
{
    const struct channel_counts *channels = (const void *)((const struct mpi_item *)item->bytes)->payload;
    for (size_t i = 0; i < mpi_payload_size(item) / sizeof *channels; i++) {
        const struct channel_counts *channel = &channels[i];
        uint32_t peer = world_rank(graph, channel->identity, item->rank, channel->peer);
        count_in_flight(graph, channel->identity, item->rank, peer, channel->tag, channel->sent);
        count_in_flight(graph, channel->identity, peer, item->rank, channel->tag, -channel->received);
    }
}

static bool is_in_flight(const struct wait_graph *graph, uint64_t identity, uint32_t from, uint32_t to, int32_t tag)
{
    const uint64_t *count = map_find(&graph->channels, channel_key(identity, from, to, tag));
    return count && (int64_t)*count > 0;
}

/* Whether a message in flight matches the receive, which then uses it up. */
static bool match_message(struct wait_graph *graph, uint32_t rank, const struct awaited_operation *await)
{
    uint32_t source = await->peer == ANY_PEER_OR_TAG ? ANY_RANK : world_rank(graph, await->identity, rank, await->peer);
    if (!is_in_flight(graph, await->identity, source, rank, await->tag))
        return false;
    count_in_flight(graph, await->identity, source, rank, await->tag, (uint64_t)-1);
    if (await->tag != ANY_PEER_OR_TAG)
        count_in_flight(graph, await->identity, source, rank, ANY_PEER_OR_TAG, (uint64_t)-1);
    return true;
}

static bool is_known(const struct wait_node *node)
{
    return node->state.activity != RANK_UNKNOWN && node->state.activity != RANK_STOPPED;
}

static bool is_finalizing(const struct wait_node *node)
{
    return node->state.activity == RANK_IN_MPI && call_named(node->call)->kind == REGION_MPI_FINALIZE;
}

/* The node of a collective; `await` is NULL for MPI_Finalize. Ranks of which nothing is known count as missing
 * only if nobody else is. */
static uint32_t collective_node(struct wait_graph *graph, uint32_t waiter, const struct awaited_operation *await)
{
    uint64_t *index = map_at(&graph->collectives, await ? key_of(await->identity, await->position) : 0);
    if (*index)
        return (uint32_t)*index;
    *index = graph->nodes.count;
    const struct collective_history *own = await ? wait_graph_history(graph, await->identity, waiter) : NULL;
    const struct mpi_comm *comm = mpi_comm_of(graph->root->state[CONVERT_MPI], own     ? own->comm_identity
                                                                               : await ? 0
                                                                                       : MPI_IDENTITY_WORLD);
    struct wait_node node = {0};
    for (int unknown_too = 0; comm && unknown_too < 2 && !node.targets.count; unknown_too++)
        for (int side = 0; side < 2; side++)
            ARRAY_EACH (rank, &comm->sides[side]) {
                const struct wait_node *member = &graph->nodes.items[*rank];
                const struct collective_history *other =
                    await ? wait_graph_history(graph, await->identity, *rank) : NULL;
                bool has_arrived = await ? other && other->count > await->position
                                         : member->state.has_finalized || is_finalizing(member);
                if (!has_arrived && (unknown_too || is_known(member)))
                    array_push(&node.targets, *rank);
            }
    if (node.targets.count) {
        array_sort(&node.targets, compare_ranks);
        node.phrase = format_ranks(&node.targets);
        if (own)
            phrase_append(&node.phrase, " to join on ",
                          format_scope(graph, await->identity, own->comm_identity, own->kind));
        else
            phrase_append(&node.phrase, " to reach ", xstrdup("MPI_Finalize"));
    }
    array_push(&graph->nodes, node);
    return (uint32_t)graph->nodes.count - 1;
}

/* What one rank is still missing. */
struct needs {
    rank_array targets;
    char *phrase;
    size_t count;
    bool has_open_choice; /* one of them could come from several ranks */
};

static bool has_room(const struct needs *needs)
{
    return needs->count <= MOST_PHRASES;
}

static void need_message(const struct wait_graph *graph, struct needs *needs, uint32_t rank,
                         const struct awaited_operation *await)
{
    const rank_array *peers = peers_of(graph, await->identity, rank);
    uint32_t peer = world_rank(graph, await->identity, rank, await->peer);
    needs->count++;
    if (await->peer != ANY_PEER_OR_TAG)
        array_push(&needs->targets, peer);
    else if (peers && peers->count == 2 && (peers->items[0] == rank || peers->items[1] == rank))
        array_push(&needs->targets, peers->items[peers->items[0] == rank]);
    else
        needs->has_open_choice = true;
    if (!has_room(needs))
        return;
    char *who = await->peer == ANY_PEER_OR_TAG ? xstrdup("any rank") : xformat("rank %u", peer);
    char *tag = await->tag == ANY_PEER_OR_TAG ? xstrdup("any tag") : xformat("tag %d", await->tag);
    char *comm = format_scope(graph, await->identity, await->identity, MPI_SCOPE_COMM);
    phrase_append(&needs->phrase, "; ",
                  await->what == MPI_AWAIT_MESSAGE ? xformat("a message from %s (%s, %s)", who, tag, comm)
                                                   : xformat("%s to receive a message (%s, %s)", who, tag, comm));
    free(who);
    free(tag);
    free(comm);
}

static void need_collective(struct wait_graph *graph, struct needs *needs, uint32_t rank,
                            const struct awaited_operation *await)
{
    uint32_t node = collective_node(graph, rank, await);
    if (!graph->nodes.items[node].phrase)
        return;
    needs->count++;
    array_push(&needs->targets, node);
    if (has_room(needs))
        phrase_append(&needs->phrase, "; ", xstrdup(graph->nodes.items[node].phrase));
}

/* Which of an epoch's partners is missing is not recorded. */
static void need_partners(struct needs *needs, rank_array *partners)
{
    array_sort(partners, compare_ranks);
    needs->count++;
    needs->has_open_choice |= partners->count > 1;
    if (partners->count == 1)
        array_push(&needs->targets, partners->items[0]);
    phrase_append(&needs->phrase, "; ", format_ranks(partners));
    phrase_append(&needs->phrase, " ", xstrdup("to do their part of a one-sided epoch"));
}

/* Which rank would do it is not recorded. */
static void need_anyone(struct needs *needs, const char *phrase)
{
    needs->count++;
    needs->has_open_choice = true;
    if (has_room(needs))
        phrase_append(&needs->phrase, "; ", xstrdup(phrase));
}

static void find_receives(struct wait_graph *graph, uint32_t rank, struct needs *needs)
{
    const struct wait_node node = graph->nodes.items[rank];
    rank_array partners = {0};
    for (const struct awaited_operation *await = node.awaits; await < node.awaits + node.state.await_count; await++)
        if (await->what == MPI_AWAIT_MESSAGE && !match_message(graph, rank, await))
            need_message(graph, needs, rank, await);
        else if (await->what == MPI_AWAIT_COLLECTIVE)
            need_collective(graph, needs, rank, await);
        else if (await->what == MPI_AWAIT_CHANGE)
            need_anyone(needs, "any rank to change a variable");
        else if (await->what == MPI_AWAIT_LOCK)
            need_anyone(needs, "the holder of a lock to release it");
        else if (await->what == MPI_AWAIT_GROUP)
            array_push(&partners, (uint32_t)await->peer);
    if (partners.count)
        need_partners(needs, &partners);
    graph->nodes.items[rank].is_guess = partners.count != 0;
    if (is_finalizing(&node))
        need_collective(graph, needs, rank, NULL);
    array_free(&partners);
}

/* A small message does not wait for its receiver, so sends are blamed only where nothing else is missing. */
static void find_sends(const struct wait_graph *graph, uint32_t rank, struct needs *needs)
{
    const struct wait_node *node = &graph->nodes.items[rank];
    for (const struct awaited_operation *await = node->awaits; await < node->awaits + node->state.await_count; await++)
        if (await->what == MPI_AWAIT_RECEIVER &&
            is_in_flight(graph, await->identity, rank, world_rank(graph, await->identity, rank, await->peer),
                         await->tag))
            need_message(graph, needs, rank, await);
}

static void set_edges(struct wait_node *node, struct needs *needs)
{
    bool takes_any = call_named(node->call)->completes_any;
    bool is_one_target = !needs->has_open_choice;
    ARRAY_EACH (target, &needs->targets)
        is_one_target &= *target == needs->targets.items[0];
    if (takes_any && !is_one_target)
        array_free(&needs->targets);
    if (!has_room(needs))
        phrase_append(&needs->phrase, "; ", xformat("and %zu more", needs->count - MOST_PHRASES));
    node->targets = needs->targets;
    node->phrase = needs->phrase;
    node->is_blocked = needs->count != 0;
}

void wait_graph_build(struct wait_graph *graph, const struct convert_root *root)
{
    const struct mpi_root *own = root->state[CONVERT_MPI];
    *graph = (struct wait_graph){.root = root, .ranks = root->ranks};
    array_extend(&graph->nodes, root->ranks);
    static const struct awaited_operation none;
    ARRAY_EACH (node, &graph->nodes)
        *node = (struct wait_node){.awaits = &none, .file = "", .callpath = "", .call = ""};
    ARRAY_EACH (comm, &own->comms)
        ARRAY_EACH (rank, &comm->sides[1])
            map_at(&graph->sides, key_of(comm->identity, *rank));
    ARRAY_EACH (item, &root->gathered[CONVERT_MPI]) {
        const struct mpi_item *head = item->bytes;
        if (head->kind == MPI_ITEM_STATE)
            read_state(&graph->nodes.items[item->rank], item);
        else if (head->kind == MPI_ITEM_CHANNELS)
            read_channels(graph, item);
        else if (head->kind == MPI_ITEM_HISTORY)
            *map_at(&graph->histories, key_of(head->identity, item->rank)) = (uintptr_t)head->payload;
    }
    struct needs *needs = xcalloc(root->ranks, sizeof *needs);
    for (uint32_t rank = 0; rank < root->ranks; rank++)
        find_receives(graph, rank, &needs[rank]);
    for (uint32_t rank = 0; rank < root->ranks; rank++) {
        if (!needs[rank].count)
            find_sends(graph, rank, &needs[rank]);
        set_edges(&graph->nodes.items[rank], &needs[rank]);
    }
    free(needs);
}

void wait_graph_free(struct wait_graph *graph)
{
    ARRAY_EACH (node, &graph->nodes) {
        array_free(&node->targets);
        free(node->phrase);
    }
    array_free(&graph->nodes);
    map_free(&graph->channels);
    map_free(&graph->histories);
    map_free(&graph->collectives);
    map_free(&graph->sides);
}
