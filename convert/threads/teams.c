#include "convert/threads/teams.h"

#include "common/search.h"
#include "journal/threads.h"

static const struct {
    OTF2_Paradigm paradigm;
    OTF2_ParadigmClass class;
    const char *name, *comm_template;
} paradigms[TEAMS_PARADIGMS] = {
    [TEAMS_OPENMP] = {OTF2_PARADIGM_OPENMP, OTF2_PARADIGM_CLASS_THREAD_FORK_JOIN, "OpenMP", "Thread team ${id}"},
    [TEAMS_PTHREAD] = {OTF2_PARADIGM_PTHREAD, OTF2_PARADIGM_CLASS_THREAD_CREATE_WAIT, "Pthread",
                       "Thread contingent ${id}"},
};

/* From this instance on, the slot holds this thread. */
struct slot_assignment {
    uint64_t instance;
    uint32_t thread;
};
typedef ARRAY(struct slot_assignment) slot_history;

struct team_history {
    ARRAY(slot_history) slots;
    struct team_composition latest;
};

/* Of a group and of the communicator over it. Without threads: the group of all locations. */
struct team_identity {
    uint8_t module, paradigm, unused[2];
    uint32_t rank, threads[];
};

static struct team_history *team_of(struct teams *teams, uint64_t number)
{
    uint64_t *team = map_at(&teams->by_number, number);
    if (!*team)
        *team = (uintptr_t)xcalloc(1, sizeof(struct team_history));
    return (struct team_history *)(uintptr_t)*team;
}

void teams_assign_slot(struct teams *teams, const struct convert_process *process, const struct journal_record *record)
{
    uint64_t instance = record->fields[1], index = record->fields[2], thread = record->fields[3];
    if (index >= THREADS_MOST_SLOTS || thread >= process->threads)
        return;
    struct team_history *team = team_of(teams, record->fields[0]);
    array_extend(&team->slots, index + 1);
    array_push(&team->slots.items[index], (struct slot_assignment){instance, (uint32_t)thread});
}

static OTF2_CommRef define_comm(struct teams *teams, struct convert_process *process, uint8_t paradigm,
                                const thread_array *threads)
{
    byte_array identity = {0};
    struct team_identity head = {CONVERT_THREADS, paradigm, .rank = process->rank};
    array_append(&identity, &head, sizeof head);
    array_append(&identity, threads->items, threads->count * sizeof *threads->items);
    convert_define(process, OTF2_MAPPING_GROUP, identity.items, identity.count);
    OTF2_CommRef comm = convert_define(process, OTF2_MAPPING_COMM, identity.items, identity.count);
    array_free(&identity);
    teams->uses[paradigm] = true;
    return comm;
}

/* Adds the slot's thread, if it had one, and narrows the instances for which the composition holds. */
static void add_slot_thread(struct team_composition *composition, const slot_history *assignments, uint64_t instance)
{
    size_t low = FIRST_WHERE(i, 0, assignments->count, assignments->items[i].instance > instance);
    if (low < assignments->count && assignments->items[low].instance < composition->end_instance)
        composition->end_instance = assignments->items[low].instance;
    if (!low)
        return;
    if (assignments->items[low - 1].instance > composition->first_instance)
        composition->first_instance = assignments->items[low - 1].instance;
    array_push(&composition->threads, assignments->items[low - 1].thread);
}

const struct team_composition *teams_composition(struct teams *teams, struct convert_process *process, uint64_t number,
                                                 uint64_t instance, uint32_t size)
{
    struct team_history *team = team_of(teams, number);
    struct team_composition *composition = &team->latest;
    if (composition->size == size && composition->first_instance <= instance && instance < composition->end_instance)
        return composition;
    *composition = (struct team_composition){.end_instance = UINT64_MAX, .size = size, .threads = composition->threads};
    composition->threads.count = 0;
    for (size_t index = 0; index < size && index < team->slots.count; index++)
        add_slot_thread(composition, &team->slots.items[index], instance);
    if (!composition->threads.count) /* the process's journal is damaged */
        array_push(&composition->threads, 0);
    composition->comm = define_comm(teams, process, TEAMS_OPENMP, &composition->threads);
    return composition;
}

OTF2_CommRef teams_contingent(struct teams *teams, struct convert_process *process)
{
    if (!teams->uses[TEAMS_PTHREAD]) {
        thread_array threads = {0};
        for (uint32_t thread = 0; thread < process->threads; thread++)
            array_push(&threads, thread);
        teams->contingent = define_comm(teams, process, TEAMS_PTHREAD, &threads);
        array_free(&threads);
    }
    return teams->contingent;
}

void teams_finish(struct teams *teams, struct convert_process *process)
{
    if (teams->uses[TEAMS_OPENMP] || teams->uses[TEAMS_PTHREAD])
        convert_add_item(process, CONVERT_THREADS, teams->uses, sizeof teams->uses);
    for (size_t i = 0; i < teams->by_number.capacity; i++) {
        if (!teams->by_number.entries[i].used)
            continue;
        struct team_history *team = (struct team_history *)(uintptr_t)teams->by_number.entries[i].value;
        ARRAY_EACH (assignments, &team->slots)
            array_free(assignments);
        array_free(&team->slots);
        array_free(&team->latest.threads);
        free(team);
    }
    map_free(&teams->by_number);
}

static bool is_used(const struct convert_root *root, size_t use)
{
    ARRAY_EACH (item, &root->gathered[CONVERT_THREADS])
        if (((const bool *)item->bytes)[use])
            return true;
    return false;
}

/* The state on rank 0 is, for each rank, the index of its first location among all. */
void teams_prepare(struct convert_root *root)
{
    uint64_t *firsts = root->state[CONVERT_THREADS] = xcalloc(root->ranks + 1, sizeof *firsts);
    for (uint32_t rank = 0; rank < root->ranks; rank++)
        firsts[rank + 1] = firsts[rank] + root->threads[rank];
    for (size_t i = 0; i < LENGTH(paradigms); i++) {
        if (!is_used(root, i))
            continue;
        OTF2_StringRef name = convert_global_string(root, paradigms[i].name);
        OTF2_AttributeValue template = {.stringRef = convert_global_string(root, paradigms[i].comm_template)};
        OTF2_GlobalDefWriter_WriteParadigm(root->writer, paradigms[i].paradigm, name, paradigms[i].class);
        OTF2_GlobalDefWriter_WriteParadigmProperty(
            root->writer, paradigms[i].paradigm, OTF2_PARADIGM_PROPERTY_COMM_NAME_TEMPLATE, OTF2_TYPE_STRING, template);
        struct team_identity all = {.module = CONVERT_THREADS, .paradigm = i};
        convert_global_define(root, OTF2_MAPPING_GROUP, &all, sizeof all);
    }
}

void teams_write_definition(struct convert_root *root, OTF2_MappingType kind, uint32_t id, const void *bytes,
                            size_t size)
{
    OTF2_StringRef no_name = convert_global_string(root, "");
    if (kind == OTF2_MAPPING_COMM) {
        OTF2_GlobalDefWriter_WriteComm(root->writer, id, no_name,
                                       convert_global_define(root, OTF2_MAPPING_GROUP, bytes, size),
                                       OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
        return;
    }
    const struct team_identity *identity = bytes;
    const uint64_t *firsts = root->state[CONVERT_THREADS];
    size_t count = (size - sizeof *identity) / sizeof *identity->threads;
    ARRAY(uint64_t) members = {0};
    for (size_t i = 0; i < count; i++)
        array_push(&members, firsts[identity->rank] + identity->threads[i]);
    for (uint32_t rank = 0; !count && rank < root->ranks; rank++)
        for (uint32_t thread = 0; thread < root->threads[rank]; thread++)
            array_push(&members, convert_location_id(rank, thread));
    OTF2_GlobalDefWriter_WriteGroup(
        root->writer, id, no_name, count ? OTF2_GROUP_TYPE_COMM_GROUP : OTF2_GROUP_TYPE_COMM_LOCATIONS,
        paradigms[identity->paradigm].paradigm, OTF2_GROUP_FLAG_NONE, (uint32_t)members.count, members.items);
    array_free(&members);
}

void teams_free_root(struct convert_root *root, json_t *run)
{
    (void)run;
    free(root->state[CONVERT_THREADS]);
}
