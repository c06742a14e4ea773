#include "convert/mpi/root.h"

/* POSIX I/O takes the next number. */
enum { IO_PARADIGM = 0 };
#define UNKNOWN_MEMBER UINT32_MAX

struct mpi_comm *mpi_comm_of(const struct mpi_root *root, uint64_t identity)
{
    const uint64_t *index = map_find(&root->indices, identity);
    return index ? &root->comms.items[*index] : NULL;
}

const char *mpi_name_of(const struct mpi_root *root, uint64_t identity)
{
    const uint64_t *number = map_find(&root->names, identity);
    return number ? intern_at(&root->texts, (uint32_t)*number) : "";
}

static void add_name(struct mpi_root *own, uint64_t identity, const void *name, size_t size)
{
    if (!map_find(&own->names, identity))
        *map_at(&own->names, identity) = intern(&own->texts, name, size);
}

static struct mpi_comm *add_comm(struct mpi_root *own, const struct mpi_membership *member)
{
    struct mpi_comm comm = {.identity = member->identity, .paradigm = OTF2_PARADIGM_MPI};
    if (mpi_comm_of(own, member->parent_identity))
        comm.parent_identity = member->parent_identity;
    for (int i = 0; i < member->size; i++)
        array_push(&comm.sides[member->side], UNKNOWN_MEMBER);
    for (int i = 0; i < member->remote_size; i++)
        array_push(&comm.sides[!member->side], UNKNOWN_MEMBER);
    *map_at(&own->indices, comm.identity) = own->comms.count;
    array_push(&own->comms, comm);
    return array_last(&own->comms);
}

static void read_item(struct mpi_root *own, const struct gather_item *item)
{
    const struct mpi_item *head = item->bytes;
    struct mpi_comm *comm = mpi_comm_of(own, head->identity);
    if (head->kind == MPI_ITEM_MEMBER) {
        const struct mpi_membership *member = (const void *)head->payload;
        rank_array *side = &(comm ? comm : add_comm(own, member))->sides[member->side];
        if ((size_t)member->rank < side->count)
            side->items[member->rank] = item->rank;
    } else if (head->kind == MPI_ITEM_STRIDED && !comm) {
        const struct mpi_strided_comm *strided = (const void *)head->payload;
        comm = add_comm(own, &(struct mpi_membership){.identity = head->identity});
        comm->paradigm = (OTF2_Paradigm)strided->paradigm;
        for (uint32_t i = 0; i < strided->size; i++)
            array_push(&comm->sides[0], strided->first + i * strided->stride);
    } else if (head->kind == MPI_ITEM_NAME) {
        add_name(own, head->identity, head->payload, mpi_payload_size(item));
    } else if (head->kind == MPI_ITEM_CART && comm) {
        comm->cart = item;
    }
}

/* Guesses the members that were killed before they recorded their rank, or lost their journal. The likeliest are ranks
 * that recorded no communicator at all, and communicators tend to keep their parent's order. */
static void fill_gaps(struct mpi_comm *comm, const struct mpi_comm *parent, const uint32_t *memberships)
{
    struct map present = {0};
    size_t gaps = 0;
    for (int side = 0; side < 2; side++)
        ARRAY_EACH (rank, &comm->sides[side])
            gaps += *rank == UNKNOWN_MEMBER;
    if (!gaps)
        return;
    rank_array candidates = {0};
    for (int side = 0; side < 2; side++)
        ARRAY_EACH (rank, &comm->sides[side])
            map_at(&present, *rank);
    for (int silent_only = 1; silent_only >= 0; silent_only--)
        for (int side = 0; side < 2; side++)
            ARRAY_EACH (rank, &parent->sides[side])
                if (!map_find(&present, *rank) && (!silent_only || !memberships[*rank])) {
                    map_at(&present, *rank);
                    array_push(&candidates, *rank);
                }
    size_t next = 0;
    for (int side = 0; side < 2; side++)
        ARRAY_EACH (rank, &comm->sides[side])
            if (*rank == UNKNOWN_MEMBER)
                *rank = next < candidates.count ? candidates.items[next++] : 0;
    array_free(&candidates);
    map_free(&present);
}

static OTF2_GroupRef define_group(struct convert_root *root, OTF2_GroupType type, OTF2_Paradigm paradigm,
                                  const rank_array *ranks)
{
    byte_array identity = mpi_group_identity(type, paradigm, ranks->items, ranks->count);
    OTF2_GroupRef id = convert_global_define(root, OTF2_MAPPING_GROUP, identity.items, identity.count);
    array_free(&identity);
    return id;
}

static OTF2_CommRef comm_id(struct convert_root *root, uint64_t own)
{
    struct mpi_identity identity = mpi_identity(own, 0);
    return own ? convert_global_define(root, OTF2_MAPPING_COMM, &identity, sizeof identity) : OTF2_UNDEFINED_COMM;
}

static void write_paradigm(struct convert_root *root)
{
    OTF2_GlobalDefWriter_WriteParadigm(root->writer, OTF2_PARADIGM_MPI, convert_global_string(root, "MPI"),
                                       OTF2_PARADIGM_CLASS_PROCESS);
    OTF2_AttributeValue comm = {.stringRef = convert_global_string(root, "Comm ${id}")};
    OTF2_AttributeValue window = {.stringRef = convert_global_string(root, "Win ${id}")};
    OTF2_GlobalDefWriter_WriteParadigmProperty(root->writer, OTF2_PARADIGM_MPI,
                                               OTF2_PARADIGM_PROPERTY_COMM_NAME_TEMPLATE, OTF2_TYPE_STRING, comm);
    OTF2_GlobalDefWriter_WriteParadigmProperty(root->writer, OTF2_PARADIGM_MPI,
                                               OTF2_PARADIGM_PROPERTY_RMA_WIN_NAME_TEMPLATE, OTF2_TYPE_STRING, window);
    OTF2_StringRef io = convert_global_string(root, "MPI-IO");
    OTF2_GlobalDefWriter_WriteIoParadigm(root->writer, IO_PARADIGM, io, io, OTF2_IO_PARADIGM_CLASS_PARALLEL,
                                         OTF2_IO_PARADIGM_FLAG_NONE, 0, NULL, NULL, NULL);
}

void mpi_prepare(struct convert_root *root)
{
    struct mpi_root *own = root->state[CONVERT_MPI] = xcalloc(1, sizeof *own);
    struct mpi_comm *world =
        add_comm(own, &(struct mpi_membership){.identity = MPI_IDENTITY_WORLD, .size = (int32_t)root->ranks});
    for (uint32_t rank = 0; rank < world->sides[0].count; rank++)
        world->sides[0].items[rank] = rank;
    if (!root->uses_mpi)
        return;
    write_paradigm(root);
    define_group(root, OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI, &world->sides[0]);
    add_comm(own, &(struct mpi_membership){.identity = MPI_IDENTITY_SELF});
    add_name(own, MPI_IDENTITY_WORLD, "MPI_COMM_WORLD", strlen("MPI_COMM_WORLD"));
    add_name(own, MPI_IDENTITY_SELF, "MPI_COMM_SELF", strlen("MPI_COMM_SELF"));

    uint32_t *memberships = xcalloc(root->ranks, sizeof *memberships);
    ARRAY_EACH (item, &root->gathered[CONVERT_MPI]) {
        read_item(own, item);
        memberships[item->rank] += mpi_item_of(item, MPI_ITEM_MEMBER) != NULL;
    }
    ARRAY_EACH (comm, &own->comms) {
        const struct mpi_comm *parent = mpi_comm_of(own, comm->parent_identity);
        fill_gaps(comm, parent ? parent : own->comms.items, memberships);
        if (comm->paradigm != OTF2_PARADIGM_MPI) /* it must come before the paradigm's other groups */
            define_group(root, OTF2_GROUP_TYPE_COMM_LOCATIONS, comm->paradigm, &own->comms.items->sides[0]);
        bool is_self = comm->identity == MPI_IDENTITY_SELF;
        for (int side = 0; side < (comm->sides[1].count ? 2 : 1); side++)
            comm->groups[side] = define_group(root, is_self ? OTF2_GROUP_TYPE_COMM_SELF : OTF2_GROUP_TYPE_COMM_GROUP,
                                              comm->paradigm, &comm->sides[side]);
        comm_id(root, comm->identity);
    }
    free(memberships);
}

static void write_group(struct convert_root *root, uint32_t id, const struct mpi_identity *identity, size_t size)
{
    const uint32_t *ranks = (const void *)(identity + 1);
    uint32_t count = (uint32_t)((size - sizeof *identity) / sizeof *ranks);
    uint64_t *members = xcalloc(count + 1, sizeof *members);
    for (uint32_t i = 0; i < count; i++)
        members[i] = ranks[i]; /* also the id of the rank's first location */
    OTF2_GlobalDefWriter_WriteGroup(root->writer, id, convert_global_string(root, ""), identity->group_type,
                                    identity->group_paradigm, OTF2_GROUP_FLAG_NONE, count, members);
    free(members);
}

static void write_comm(struct convert_root *root, uint32_t id, uint64_t identity)
{
    const struct mpi_root *own = root->state[CONVERT_MPI];
    const struct mpi_comm *comm = mpi_comm_of(own, identity);
    if (!comm)
        return;
    OTF2_StringRef name = convert_global_string(root, mpi_name_of(own, identity));
    if (comm->sides[1].count)
        OTF2_GlobalDefWriter_WriteInterComm(root->writer, id, name, comm->groups[0], comm->groups[1],
                                            OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
    else
        OTF2_GlobalDefWriter_WriteComm(root->writer, id, name, comm->groups[0], comm_id(root, comm->parent_identity),
                                       OTF2_COMM_FLAG_NONE);
}

/* A companion's windows are there from its start. */
static void write_window(struct convert_root *root, uint32_t id, const struct mpi_identity *identity)
{
    const struct mpi_root *own = root->state[CONVERT_MPI];
    const struct mpi_comm *comm = mpi_comm_of(own, identity->comm);
    bool is_created = !comm || comm->paradigm == OTF2_PARADIGM_MPI;
    OTF2_GlobalDefWriter_WriteRmaWin(root->writer, id, convert_global_string(root, mpi_name_of(own, identity->own)),
                                     comm_id(root, identity->comm),
                                     is_created ? OTF2_RMA_WIN_FLAG_CREATE_DESTROY_EVENTS : OTF2_RMA_WIN_FLAG_NONE);
}

static void write_handle(struct convert_root *root, uint32_t id, const struct mpi_identity *identity, size_t size)
{
    const char *path = (const char *)(identity + 1);
    byte_array file = mpi_long_identity(mpi_identity(0, 0), path, size - sizeof *identity);
    OTF2_GlobalDefWriter_WriteIoHandle(root->writer, id, convert_global_string(root, path),
                                       convert_global_define(root, OTF2_MAPPING_IO_FILE, file.items, file.count),
                                       IO_PARADIGM, OTF2_IO_HANDLE_FLAG_NONE, comm_id(root, identity->comm),
                                       OTF2_UNDEFINED_IO_HANDLE);
    array_free(&file);
}

void mpi_write_definition(struct convert_root *root, OTF2_MappingType kind, uint32_t id, const void *bytes, size_t size)
{
    const struct mpi_identity *identity = bytes;
    if (kind == OTF2_MAPPING_GROUP)
        write_group(root, id, identity, size);
    else if (kind == OTF2_MAPPING_COMM)
        write_comm(root, id, identity->own);
    else if (kind == OTF2_MAPPING_RMA_WIN)
        write_window(root, id, identity);
    else if (kind == OTF2_MAPPING_IO_FILE)
        OTF2_GlobalDefWriter_WriteIoRegularFile(root->writer, id,
                                                convert_global_string(root, (const char *)(identity + 1)), 0);
    else
        write_handle(root, id, identity, size);
}

/* MPI numbers a grid's ranks in row-major order. Returns false if the sizes do not fit the communicator. */
static bool write_topology(struct convert_root *root, const struct mpi_comm *comm, uint32_t id, uint32_t *dimension_id)
{
    const int32_t *sizes = (const void *)((const struct mpi_item *)comm->cart->bytes)->payload;
    size_t count = mpi_payload_size(comm->cart) / sizeof *sizes;
    uint32_t dimensions[UINT8_MAX], lengths[UINT8_MAX], coordinates[UINT8_MAX];
    if (!count || count > UINT8_MAX)
        return false;
    uint64_t points = 1;
    for (size_t i = 0; i < count; i++) {
        points *= lengths[i] = (uint32_t)llabs(sizes[i]);
        if (!points || points > UINT32_MAX)
            return false;
    }
    if (points != comm->sides[0].count)
        return false;
    for (size_t i = 0; i < count; i++)
        OTF2_GlobalDefWriter_WriteCartDimension(root->writer, dimensions[i] = (*dimension_id)++,
                                                convert_global_string(root, ""), lengths[i],
                                                sizes[i] < 0 ? OTF2_CART_PERIODIC_TRUE : OTF2_CART_PERIODIC_FALSE);
    const char *name = mpi_name_of(root->state[CONVERT_MPI], comm->identity);
    OTF2_GlobalDefWriter_WriteCartTopology(root->writer, id,
                                           convert_global_string(root, *name ? name : "MPI Cartesian"),
                                           comm_id(root, comm->identity), (uint8_t)count, dimensions);
    for (uint32_t rank = 0; rank < points; rank++) {
        uint32_t rest = rank;
        for (size_t i = count; i--; rest /= lengths[i])
            coordinates[i] = rest % lengths[i];
        OTF2_GlobalDefWriter_WriteCartCoordinate(root->writer, id, rank, (uint8_t)count, coordinates);
    }
    return true;
}

void mpi_write_topologies(struct convert_root *root)
{
    const struct mpi_root *own = root->state[CONVERT_MPI];
    struct map written = {0}; /* a grid that is made again and again is one topology */
    uint32_t topologies = 0, dimensions = 0;
    ARRAY_EACH (comm, &own->comms) {
        if (!comm->cart)
            continue;
        const struct mpi_item *cart = comm->cart->bytes;
        uint64_t *seen =
            map_at(&written, hash_add(hash_bytes(cart->payload, mpi_payload_size(comm->cart)), comm->groups[0]));
        if (!(*seen)++)
            topologies += write_topology(root, comm, topologies, &dimensions);
    }
    map_free(&written);
}

void mpi_root_free(struct convert_root *root)
{
    struct mpi_root *own = root->state[CONVERT_MPI];
    ARRAY_EACH (comm, &own->comms) {
        array_free(&comm->sides[0]);
        array_free(&comm->sides[1]);
    }
    array_free(&own->comms);
    map_free(&own->indices);
    map_free(&own->names);
    intern_free(&own->texts);
    free(own);
}
