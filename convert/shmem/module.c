/* The OpenSHMEM module's callbacks: it finds the window over all PEs, and says what was not recorded. */
#include "convert/mpi/last_state.h"
#include "convert/shmem/location.h"

enum { LONGEST_NAME = 200 };

static void define_all_pes(struct convert_process *process, uint64_t number)
{
    const struct mpi_scope *window = mpi_scope(process->state[CONVERT_MPI], number, MPI_SCOPE_WINDOW);
    if (!window || window->peers != process->ranks || process->state[CONVERT_SHMEM])
        return;
    struct shmem_process *own = process->state[CONVERT_SHMEM] = xmalloc(sizeof *own);
    own->window = window->id;
    own->address = convert_attribute(process, "tarry:address", OTF2_TYPE_UINT64);
    own->extent = convert_attribute(process, "tarry:extent", OTF2_TYPE_UINT64);
    convert_add_item(process, CONVERT_SHMEM, "", 1);
}

static void definition(struct convert_process *process, const struct journal_record *record)
{
    static const char *const obstacles[] = {
        [SHMEM_NOT_BUILT] = "Tarry was built without OpenSHMEM; build it again where shmem.h lies beside mpi.h",
        [SHMEM_OTHER_LIBRARY] = "Tarry records only Open MPI's OpenSHMEM",
        [SHMEM_NOT_REDIRECTED] = "the system did not let Tarry get between the program and that library"};
    const char *name = (const char *)record->blob;
    int length = record->blob_size < LONGEST_NAME ? (int)record->blob_size : LONGEST_NAME;
    if (record->type == SHMEM_DEFINE_START)
        ((struct mpi_process *)process->state[CONVERT_MPI])->companion = OTF2_PARADIGM_SHMEM;
    else if (record->type == SHMEM_DEFINE_ALL_PES)
        define_all_pes(process, record->fields[0]);
    else if (record->type == SHMEM_DEFINE_UNKNOWN_CALL)
        convert_warn(process, "%.*s has its time recorded but no transfers or wait states", length, name);
    else if (record->type == SHMEM_DEFINE_UNRECORDED && record->fields[0] < LENGTH(obstacles))
        convert_warn(process, "the OpenSHMEM calls to %.*s were not recorded, and their time counts as computation: %s",
                     length, name, obstacles[record->fields[0]]);
}

static void location_begin(struct convert_location *location)
{
    const struct shmem_process *process = location->process->state[CONVERT_SHMEM];
    if (!process)
        return;
    struct shmem_location *own = location->state[CONVERT_SHMEM] = xcalloc(1, sizeof *own);
    own->process = process;
    own->attributes = OTF2_AttributeList_New();
    own->last_id = (uint64_t)location->thread << 40;
    location->wants_before_event = true;
}

static void event(struct convert_location *location, const struct journal_record *record)
{
    if (!location->state[CONVERT_SHMEM])
        return;
    shmem_convert_event(location, record);
    if (mpi_is_tracked(location)) /* any of these ends a run of polls */
        last_state_follow_record(location, record);
}

/* The open call has not returned. */
static void forget_call(struct convert_location *location)
{
    struct shmem_location *own = location->state[CONVERT_SHMEM];
    if (own)
        own->blocking_id = own->has_requested_lock = false;
}

static void location_end(struct convert_location *location)
{
    struct shmem_location *own = location->state[CONVERT_SHMEM];
    if (!own)
        return;
    OTF2_AttributeList_Delete(own->attributes);
    array_free(&own->pending);
    map_free(&own->pending_numbers);
    free(own);
    location->state[CONVERT_SHMEM] = NULL;
}

static void process_end(struct convert_process *process)
{
    free(process->state[CONVERT_SHMEM]);
}

static void prepare(struct convert_root *root)
{
    if (root->gathered[CONVERT_SHMEM].count)
        OTF2_GlobalDefWriter_WriteParadigm(root->writer, OTF2_PARADIGM_SHMEM, convert_global_string(root, "SHMEM"),
                                           OTF2_PARADIGM_CLASS_PROCESS);
}

const struct convert_module convert_shmem = {
    .definition = definition,
    .location_begin = location_begin,
    .event = event,
    .before_event = shmem_complete_blocking,
    .stretch_end = forget_call,
    .journal_end = forget_call,
    .location_end = location_end,
    .process_end = process_end,
    .prepare = prepare,
};
