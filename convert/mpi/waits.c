#include "convert/mpi/waits.h"

#include "common/rank_set.h"

enum { MOST_RANGES = 8, MOST_PHRASES = 3 };
#define ANY_RANK UINT32_MAX

int compare_ranks(const void *left, const void *right)
{
    return (*(const uint32_t *)left > *(const uint32_t *)right) - (*(const uint32_t *)left < *(const uint32_t *)right);
}

void say_more(char **text, const char *separator, char *more)
{
    char *longer = xformat("%s%s%s", *text ? *text : "", *text ? separator : "", more);
    free(*text);
    free(more);
    *text = longer;
}

char *say_ranks(const rank_array *ranks)
{
    rank_set set = rank_set_of(ranks->items, ranks->count);
    return rank_set_into_text(&set, "rank", MOST_RANGES);
}

char *say_scope(const struct wait_graph *graph, uint64_t identity, uint64_t comm_identity, enum mpi_scope_kind kind)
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
    say_more(&text, " ", say_scope(graph, comm_identity, comm_identity, MPI_SCOPE_COMM));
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

const struct stand_sequence *wait_sequence(const struct wait_graph *graph, uint64_t identity, uint32_t rank)
{
    const uint64_t *found = map_find(&graph->sequences, key_of(identity, rank));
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

static void read_stand(struct wait_node *node, const struct convert_note *note)
{
    const unsigned char *payload = ((const struct mpi_note *)note->bytes)->payload;
    memcpy(&node->stand, payload, sizeof node->stand);
    node->awaits = (const void *)(payload + sizeof node->stand);
    node->file = (const char *)(node->awaits + node->stand.await_count);
    node->text_size = (size_t)((const char *)payload + mpi_payload_size(note) - node->file);
    node->callpath = node->file + strlen(node->file) + 1;
    const char *name = node->callpath;
    for (uint32_t i = 0; i < node->stand.depth; i++, name += strlen(name) + 1)
        node->call = name;
}

/* A channel's entry is how many messages its sender has sent that its receiver has not accounted for. */
static void count_under_way(struct wait_graph *graph, uint64_t identity, uint32_t from, uint32_t to, int32_t tag,
                            uint64_t change)
{
    if (!change)
        return;
    *map_at(&graph->channels, channel_key(identity, from, to, tag)) += change;
    if (from != ANY_RANK)
        *map_at(&graph->channels, channel_key(identity, ANY_RANK, to, tag)) += change;
}

static void read_channels(struct wait_graph *graph, const struct convert_note *note)
{
    const struct stand_channel *channels = (const void *)((const struct mpi_note *)note->bytes)->payload;
    for (size_t i = 0; i < mpi_payload_size(note) / sizeof *channels; i++) {
        const struct stand_channel *channel = &channels[i];
        uint32_t peer = world_rank(graph, channel->identity, note->rank, channel->peer);
        count_under_way(graph, channel->identity, note->rank, peer, channel->tag, channel->sent);
        count_under_way(graph, channel->identity, peer, note->rank, channel->tag, -channel->received);
    }
}

static bool is_under_way(const struct wait_graph *graph, uint64_t identity, uint32_t from, uint32_t to, int32_t tag)
{
    const uint64_t *count = map_find(&graph->channels, channel_key(identity, from, to, tag));
    return count && (int64_t)*count > 0;
}

/* Whether a message that has been sent answers the receive, which then uses it up. */
static bool claim_message(struct wait_graph *graph, uint32_t rank, const struct stand_await *await)
{
    uint32_t source = await->peer == STAND_ANY ? ANY_RANK : world_rank(graph, await->identity, rank, await->peer);
    if (!is_under_way(graph, await->identity, source, rank, await->tag))
        return false;
    count_under_way(graph, await->identity, source, rank, await->tag, (uint64_t)-1);
    if (await->tag != STAND_ANY)
        count_under_way(graph, await->identity, source, rank, STAND_ANY, (uint64_t)-1);
    return true;
}

static bool is_known(const struct wait_node *node)
{
    return node->stand.state != STAND_UNKNOWN && node->stand.state != STAND_STOPPED;
}

static bool is_finalizing(const struct wait_node *node)
{
    return node->stand.state == STAND_IN_MPI && call_named(node->call)->kind == REGION_MPI_FINALIZE;
}

/* The node of a collective; `await` is NULL for MPI_Finalize. Ranks of which nothing is known count as missing
 * only if nobody else is. */
static uint32_t collective_node(struct wait_graph *graph, uint32_t waiter, const struct stand_await *await)
{
    uint64_t *place = map_at(&graph->collectives, await ? key_of(await->identity, await->position) : 0);
    if (*place)
        return (uint32_t)*place;
    *place = graph->nodes.count;
    const struct stand_sequence *own = await ? wait_sequence(graph, await->identity, waiter) : NULL;
    const struct mpi_comm *comm = mpi_comm_of(graph->root->state[CONVERT_MPI], own     ? own->comm_identity
                                                                               : await ? 0
                                                                                       : MPI_IDENTITY_WORLD);
    struct wait_node node = {0};
    for (int unknown_too = 0; comm && unknown_too < 2 && !node.targets.count; unknown_too++)
        for (int side = 0; side < 2; side++)
            ARRAY_EACH (rank, &comm->sides[side]) {
                const struct wait_node *member = &graph->nodes.items[*rank];
                const struct stand_sequence *other = await ? wait_sequence(graph, await->identity, *rank) : NULL;
                bool has_come = await ? other && other->count > await->position
                                      : member->stand.has_finalized || is_finalizing(member);
                if (!has_come && (unknown_too || is_known(member)))
                    array_push(&node.targets, *rank);
            }
    if (node.targets.count) {
        array_sort(&node.targets, compare_ranks);
        node.phrase = say_ranks(&node.targets);
        if (own)
            say_more(&node.phrase, " to join on ", say_scope(graph, await->identity, own->comm_identity, own->kind));
        else
            say_more(&node.phrase, " to reach ", xstrdup("MPI_Finalize"));
    }
    array_push(&graph->nodes, node);
    return (uint32_t)graph->nodes.count - 1;
}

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
                         const struct stand_await *await)
{
    const rank_array *peers = peers_of(graph, await->identity, rank);
    uint32_t peer = world_rank(graph, await->identity, rank, await->peer);
    needs->count++;
    if (await->peer != STAND_ANY)
        array_push(&needs->targets, peer);
    else if (peers && peers->count == 2 && (peers->items[0] == rank || peers->items[1] == rank))
        array_push(&needs->targets, peers->items[peers->items[0] == rank]);
    else
        needs->has_open_choice = true;
    if (!has_room(needs))
        return;
    char *who = await->peer == STAND_ANY ? xstrdup("any rank") : xformat("rank %u", peer);
    char *tag = await->tag == STAND_ANY ? xstrdup("any tag") : xformat("tag %d", await->tag);
    char *comm = say_scope(graph, await->identity, await->identity, MPI_SCOPE_COMM);
    say_more(&needs->phrase, "; ",
             await->what == MPI_AWAIT_MESSAGE ? xformat("a message from %s (%s, %s)", who, tag, comm)
                                              : xformat("%s to receive a message (%s, %s)", who, tag, comm));
    free(who);
    free(tag);
    free(comm);
}

static void need_collective(struct wait_graph *graph, struct needs *needs, uint32_t rank,
                            const struct stand_await *await)
{
    uint32_t node = collective_node(graph, rank, await);
    if (!graph->nodes.items[node].phrase)
        return;
    needs->count++;
    array_push(&needs->targets, node);
    if (has_room(needs))
        say_more(&needs->phrase, "; ", xstrdup(graph->nodes.items[node].phrase));
}

/* Which of an epoch's partners is missing is not recorded. */
static void need_partners(struct needs *needs, rank_array *partners)
{
    array_sort(partners, compare_ranks);
    needs->count++;
    needs->has_open_choice |= partners->count > 1;
    if (partners->count == 1)
        array_push(&needs->targets, partners->items[0]);
    say_more(&needs->phrase, "; ", say_ranks(partners));
    say_more(&needs->phrase, " ", xstrdup("to do their part of a one-sided epoch"));
}

static void find_receives(struct wait_graph *graph, uint32_t rank, struct needs *needs)
{
    const struct wait_node node = graph->nodes.items[rank];
    rank_array partners = {0};
    for (const struct stand_await *await = node.awaits; await < node.awaits + node.stand.await_count; await++)
        if (await->what == MPI_AWAIT_MESSAGE && !claim_message(graph, rank, await))
            need_message(graph, needs, rank, await);
        else if (await->what == MPI_AWAIT_COLLECTIVE)
            need_collective(graph, needs, rank, await);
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
    for (const struct stand_await *await = node->awaits; await < node->awaits + node->stand.await_count; await++)
        if (await->what == MPI_AWAIT_RECEIVER &&
            is_under_way(graph, await->identity, rank, world_rank(graph, await->identity, rank, await->peer),
                         await->tag))
            need_message(graph, needs, rank, await);
}

static void settle(struct wait_node *node, struct needs *needs)
{
    bool takes_any = call_named(node->call)->completes_any;
    bool is_one_target = !needs->has_open_choice;
    ARRAY_EACH (target, &needs->targets)
        is_one_target &= *target == needs->targets.items[0];
    if (takes_any && !is_one_target)
        array_free(&needs->targets);
    if (!has_room(needs))
        say_more(&needs->phrase, "; ", xformat("and %zu more", needs->count - MOST_PHRASES));
    node->targets = needs->targets;
    node->phrase = needs->phrase;
    node->is_blocked = needs->count != 0;
}

void wait_graph_build(struct wait_graph *graph, const struct convert_root *root)
{
    const struct mpi_root *own = root->state[CONVERT_MPI];
    *graph = (struct wait_graph){.root = root, .ranks = root->ranks};
    array_extend(&graph->nodes, root->ranks);
    static const struct stand_await none;
    ARRAY_EACH (node, &graph->nodes)
        *node = (struct wait_node){.awaits = &none, .file = "", .callpath = "", .call = ""};
    ARRAY_EACH (comm, &own->comms)
        ARRAY_EACH (rank, &comm->sides[1])
            map_at(&graph->sides, key_of(comm->identity, *rank));
    ARRAY_EACH (note, &root->notes[CONVERT_MPI]) {
        const struct mpi_note *head = note->bytes;
        if (head->kind == MPI_NOTE_STAND)
            read_stand(&graph->nodes.items[note->rank], note);
        else if (head->kind == MPI_NOTE_CHANNELS)
            read_channels(graph, note);
        else if (head->kind == MPI_NOTE_SEQUENCE)
            *map_at(&graph->sequences, key_of(head->identity, note->rank)) = (uintptr_t)head->payload;
    }
    struct needs *needs = xcalloc(root->ranks, sizeof *needs);
    for (uint32_t rank = 0; rank < root->ranks; rank++)
        find_receives(graph, rank, &needs[rank]);
    for (uint32_t rank = 0; rank < root->ranks; rank++) {
        if (!needs[rank].count)
            find_sends(graph, rank, &needs[rank]);
        settle(&graph->nodes.items[rank], &needs[rank]);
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
    map_free(&graph->sequences);
    map_free(&graph->collectives);
    map_free(&graph->sides);
}
