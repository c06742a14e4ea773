#include "tools/square/findings/advice.h"
#include "cube_writer/tree.h"
#include "tools/square/findings/callers.h"
#include "tools/square/findings/rank_choice.h"

#include <math.h>

#define FUTILE_SHARE 0.1 /* of a finding's gain */

const char *say_code(const struct report *report, uint32_t path)
{
    if (path == CUBE_NONE)
        return "this code";
    json_t *entry = report_describe_path(report, blamed_path(report, path));
    const char *name = say_name(report_region(report, blamed_path(report, path))->name, 40);
    const char *place = say_place(text_at(entry, "file"), (int)number_at(entry, "line"));
    const char *text =
        !*place || strstr(name, " @")
            ? name
            : say("%s (%s%s)", name, strcmp(text_at(entry, "line_of"), "caller") == 0 ? "caller at " : "", place);
    json_decref(entry);
    return text;
}

static const char *name_of(const struct report *report, uint32_t path)
{
    return say_name(report_region(report, blamed_path(report, path))->name, 32);
}

static enum region_kind kind_at(const struct report *report, uint32_t path)
{
    return path == CUBE_NONE ? REGION_USER_CODE : report_region(report, path)->properties.kind;
}

/* The ranks that have too much of a cause's function, and those that have room. */
struct direction {
    const char *from, *to;
    bool is_their_own; /* the others never run it */
};

static struct direction direction_of(const struct report *report, const struct offered_remedy *remedy,
                                     const cause_array *parts)
{
    unsigned criteria = criteria_for(report, remedy->kind, parts->items->path);
    double *row = work_of(report, parts);
    struct rank_choice busy = choose_ranks(report, row, criteria);
    struct direction direction = {busy.name, say_underloaded(report, row, criteria), busy.size > 1 && busy.others <= 0};
    rank_choice_free(&busy);
    free(row);
    return direction;
}

static const char *for_balance(struct report *report, const struct offered_remedy *remedy, const cause_array *causes)
{
    const char *code = say_code(report, remedy->path);
    if (!causes->count)
        return "giving all ranks the same amount of work";
    caller_array callers = callers_of(report, causes);
    struct direction first = direction_of(report, remedy, &callers.items[0].parts);
    const char *text = first.is_their_own ? say("giving %s more ranks than %s", code, first.from)
                                          : say("moving work in %s from %s to %s", code, first.from, first.to);
    /* Those that were balanced together, but overload other ranks. */
    for (size_t i = 1; json_object_get(remedy->stored, "gain_alone_seconds") && i < callers.count; i++) {
        struct direction next = direction_of(report, remedy, &callers.items[i].parts);
        if (strcmp(next.from, first.from) != 0) {
            text = say("%s, and evening out %s as well", text, say_code(report, callers.items[i].path));
            break;
        }
    }
    callers_free(&callers);
    if (cube_is_pause(report_region(report, causes->items->path)))
        return say("measuring this stretch too: the recording of %s was paused while the others waited", first.from);
    if (remedy->kind == FINDING_ONE_RANK)
        return say("sharing the work of %s among all ranks, or doing it less often, or giving %s less of the rest",
                   code, first.from);
    if (remedy->kind == FINDING_IO_RANKS)
        return say("letting every rank read or write its own part (MPI-IO, HDF5), or doing the I/O of %s while the "
                   "others compute",
                   first.from);
    if (remedy->kind == FINDING_OUTSIDE)
        return say("moving %s of %s between MPI_Init and MPI_Finalize, and sharing it among all ranks", code,
                   first.from);
    return text;
}

static const char *for_waiting_later(struct report *report, const struct finding *finding,
                                     const struct offered_remedy *remedy)
{
    const char *call = say_code(report, remedy->path);
    enum region_kind kind = kind_at(report, remedy->path);
    if (kind == REGION_MPI_RECV || kind == REGION_MPI_PROBE)
        return say("doing %s before %s, or MPI_Irecv and a later wait, if it does not need the message; if it does, "
                   "sending smaller pieces, so that the next rank can start earlier",
                   finding->causes.count && json_object_get(finding->stored, "turns")
                       ? name_of(report, finding->causes.items->path)
                       : "the work that follows",
                   call);
    if (kind == REGION_MPI_SEND)
        return say("MPI_Isend in place of %s, waiting for it only before the buffer is used again", call);
    if (kind == REGION_MPI_SENDRECV)
        return say("MPI_Irecv and MPI_Isend in place of %s, with the wait after the work that follows, if that does "
                   "not need the message",
                   call);
    if (region_completes(kind))
        return say("moving %s behind the work that follows, if that does not need the data", call);
    return say(
        "the non-blocking form of %s, with the wait after the work that follows, if that does not need the result",
        call);
}

static double per_visit(struct report *report, const cause_array *causes, enum metric_id metric)
{
    double amount = 0, visits = 0;
    ARRAY_EACH (cause, causes) {
        double here = report_totals(report, metric)[cause->path];
        amount += here;
        visits += here > 0 ? report_totals(report, METRIC_visits)[cause->path] : 0;
    }
    return ratio(amount, visits);
}

static const char *for_messages(struct report *report, const struct offered_remedy *remedy)
{
    const char *call = say_code(report, remedy->path);
    double count = report_total(report, METRIC_comms_send), bytes = report_total(report, METRIC_bytes_sent);
    const char *size =
        count > 0 ? say(": there are %s, of %s on average", say_counted(count, "message"), say_bytes(bytes / count))
                  : "";
    return remedy->remedy == REMEDY_COMBINE_CALLS
               ? say("packing the messages of %s into fewer, larger ones%s", call, size)
               : say("smaller messages for %s, or placing partners on one node%s", call, size);
}

static const char *for_files(struct report *report, const struct finding *finding, const struct offered_remedy *remedy)
{
    enum region_kind kind = kind_at(report, remedy->path);
    const char *call = say_code(report, remedy->path);
    if (kind == REGION_MPI_FILE_JOINT_MANAGEMENT || kind == REGION_MPI_FILE_LOCAL_MANAGEMENT)
        return say("calling %s less often: keep files open, or put several steps into one file", call);
    if (region_completes(kind))
        return say("%s in the reads and writes that %s completes",
                   remedy->remedy == REMEDY_COMBINE_CALLS ? "fewer, larger pieces" : "moving less data", call);
    double size = per_visit(report, &finding->causes, METRIC_io_bytes_written) +
                  per_visit(report, &finding->causes, METRIC_io_bytes_read);
    if (remedy->remedy == REMEDY_COMBINE_CALLS)
        return say("fewer, larger reads and writes than those of %s%s", call,
                   size > 0 ? say(": these move %s on average", say_bytes(size)) : "");
    return say("moving less data through %s, or less often, or %s", call,
               remedy->kind == FINDING_MPI_IO ? "non-blocking I/O behind computation" : "a faster file system");
}

static const char *for_costs(struct report *report, const struct finding *finding, const struct offered_remedy *remedy)
{
    const char *call = say_code(report, remedy->path);
    bool combines = remedy->remedy == REMEDY_COMBINE_CALLS;
    if (remedy->remedy == REMEDY_POLL_LESS)
        return say("calling %s less often, as the program goes on with its work when that finds nothing", call);
    switch (remedy->kind) {
    case FINDING_MESSAGES:
        return for_messages(report, remedy);
    case FINDING_COLLECTIVES:
        if (region_completes(kind_at(report, remedy->path)))
            return combines ? say("combining several of the operations that %s completes into one, or making them less "
                                  "often",
                                  call)
                            : say("moving less data in the operations that %s completes", call);
        if (remedy->path != CUBE_NONE &&
            report_region(report, remedy->path)->properties.role == OTF2_REGION_ROLE_BARRIER)
            return say("calling %s less often, or not at all if nothing relies on it", call);
        return combines ? say("combining several calls of %s into one, or making it less often", call)
                        : say("moving less data through %s, or its non-blocking form behind computation", call);
    case FINDING_ONE_SIDED:
        return combines ? say("fewer calls of %s: more transfers per epoch, and larger ones", call)
                        : say("moving less data through %s", call);
    case FINDING_MPI_SETUP:
        return say("calling %s less often: make or ask for each thing once, and keep it", call);
    default:
        return for_files(report, finding, remedy);
    }
}

static const char *for_lock(const struct report *report, const struct finding *finding,
                            const struct offered_remedy *remedy)
{
    const char *work = finding->causes.count ? say_code(report, finding->causes.items->path) : "work";
    const char *lock = say_code(report, remedy->path);
    enum region_kind kind = kind_at(report, remedy->path);
    if (kind == REGION_OMP_ORDERED)
        return say("moving %s out of what %s keeps in order, if the iterations do not need each other's results", work,
                   lock);
    if (kind == REGION_PTHREAD_GIL)
        return say("running %s in processes in place of threads, or in compiled code that releases the GIL", work);
    if (region_is_mpi(kind))
        return say("holding the window lock of %s for less time, or shared locks, or atomic operations", lock);
    return say("moving %s out of the section that %s locks: a reduction or private copies, or one lock for each "
               "piece of data",
               work, lock);
}

static const char *for_threads(const struct report *report, const struct offered_remedy *remedy)
{
    const char *code = say_code(report, remedy->path);
    if (remedy->kind == FINDING_ONE_THREAD)
        return say("sharing the work that one thread does in %s among all, as a loop or as tasks", code);
    if (remedy->path == CUBE_NONE || !report->in_parallel[remedy->path])
        return say("dividing the work of %s evenly among the threads, or a shared queue of small pieces", code);
    return say("dividing the work of %s evenly among the threads: for a loop, schedule(dynamic) or schedule(guided)",
               code);
}

/* Whether some process has had more pages from the kernel than it ever held at once, by far. */
static bool faults_pages_again(const struct report *report)
{
    enum { OLDER_RUNS_PAGE_BYTES = 4096, TIMES = 3 };
    size_t i;
    const json_t *process;
    json_array_foreach (json_object_get(report->run, "processes"), i, process)
        if (fmax(number_at(process, "page_bytes"), OLDER_RUNS_PAGE_BYTES) * number_at(process, "minor_faults") >
            TIMES * number_at(process, "peak_memory_bytes"))
            return true;
    return false;
}

static const char *for_kernel(const struct report *report, const struct offered_remedy *remedy)
{
    const struct cube_region *region = remedy->path == CUBE_NONE ? NULL : report_region(report, remedy->path);
    bool allocates = region && region_is_allocator(region->name, region->properties.origin);
    if (region && region->properties.origin == ORIGIN_SYSTEM_LIBRARY && !allocates && *region->name != '_' &&
        !strstr(region->name, "+0x") && strncmp(region->name, "mem", 3) != 0)
        return say("fewer calls of %s in %s; if they move data, more in each", say_name(region->name, 32),
                   say_code(report, remedy->path));
    if (allocates || faults_pages_again(report))
        return "keeping large arrays from step to step: memory that is freed and allocated again is paged in again. "
               "With no change to the code, export MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=64000000000";
    return say("touching less new memory in %s, or touching it first on all threads, or huge pages",
               say_code(report, remedy->path));
}

static const char *for_runtime(const struct report *report, const struct finding *finding,
                               const struct offered_remedy *remedy)
{
    const char *code = say_code(report, remedy->path);
    if (finding->causes.count && finding->causes.items->metric == METRIC_comp_openmp)
        return say("larger pieces of work in %s: for a loop, schedule(static), schedule(guided) or a larger chunk",
                   code);
    return say("fewer, larger constructs than %s: join small parallel regions, use nowait where a loop needs no "
               "barrier, and bind threads to cores",
               code);
}

const char *advice_for(struct report *report, const struct finding *finding, const struct offered_remedy *remedy)
{
    const char *code = say_code(report, remedy->path);
    if (finding_kinds[remedy->kind].is_of_devices)
        return device_advice_for(report, remedy);
    switch (remedy->remedy) {
    case REMEDY_BALANCE: {
        cause_array own = causes_read(report, remedy->stored);
        const char *text = for_balance(report, remedy, own.count ? &own : &finding->causes);
        array_free(&own);
        return text;
    }
    case REMEDY_BALANCE_EACH_STEP:
        return say("rebalancing %s as the run goes: its load moves, so no fixed division fits all steps", code);
    case REMEDY_REMOVE_BARRIER:
        return kind_at(report, remedy->path) == REGION_OMP_IMPLICIT_BARRIER
                   ? say("nowait, or removing the barrier, at %s, if no thread needs the others' results at once", code)
                   : say("removing %s, if nothing relies on it", code);
    case REMEDY_WAIT_LATER:
        return for_waiting_later(report, finding, remedy);
    case REMEDY_RECEIVE_ANY_ORDER:
        return say("%s %s, if the messages may be handled in any order",
                   kind_at(report, remedy->path) == REGION_MPI_WAIT_ONE ? "MPI_Waitany in place of"
                                                                        : "MPI_ANY_SOURCE in",
                   code);
    case REMEDY_MAKE_PROGRESS:
        return say("completing the transfer before %s, or calling MPI_Test during it, or the MPI library's "
                   "asynchronous progress",
                   code);
    case REMEDY_SMALLER_TASKS:
        return say("splitting the tasks that run %s into more and smaller ones%s", code,
                   flag_at(json_object_get(remedy->stored, "pieces"), "dependences")
                       ? ", with fewer dependences between them"
                       : "");
    case REMEDY_LONGEST_TASK_FIRST:
        return say("starting the longest of the tasks that run %s first, if their order is free", code);
    case REMEDY_RELIEVE_MASTER:
        return remedy->kind == FINDING_MASTER
                   ? say("moving %s from the master to the workers, or handing out larger pieces", code)
                   : say("moving %s into the tasks, or creating them on several threads", code);
    case REMEDY_USE_THREADS:
        if (remedy->path != CUBE_NONE && report->in_parallel[remedy->path])
            return say("more threads for the parallel region of %s, which always has one: see its if and num_threads",
                       code);
        return say("running %s in a parallel region%s", code,
                   report_has(report, METRIC_mpi) ? ", or more ranks with fewer threads each" : "");
    case REMEDY_BALANCE_THREADS:
        return for_threads(report, remedy);
    case REMEDY_OVERLAP_WITH_THREADS:
        return say("calling %s on one thread of the next parallel region while the others work, with "
                   "schedule(dynamic), if that work does not need the data",
                   code);
    case REMEDY_LOCK_LESS:
        return for_lock(report, finding, remedy);
    case REMEDY_COARSER_PARALLELISM:
        return for_runtime(report, finding, remedy);
    case REMEDY_AVOID_KERNEL:
        return for_kernel(report, remedy);
    default:
        return for_costs(report, finding, remedy);
    }
}

static const char *say_turns(const json_t *turns)
{
    const json_t *first = json_object_get(turns, "first");
    size_t count = (size_t)number_at(turns, "count"), shown = count > json_array_size(first) ? 3 : count;
    const char *text = "";
    for (size_t i = 0; i < shown; i++)
        text = say("%s%s%.0f", text, i ? " > " : "", json_number_value(json_array_get(first, i)));
    return say("Ranks %s%s take turns", text, shown < count ? say(" > ... > %.0f", number_at(turns, "last")) : "");
}

const char *story_of(const struct report *report, const struct finding *finding)
{
    const struct offered_remedy *remedy = finding->remedies.items;
    const json_t *pieces = json_object_get(remedy->stored, "pieces"),
                 *turns = json_object_get(finding->stored, "turns");
    if (remedy->remedy == REMEDY_RELIEVE_MASTER)
        return say("%s cannot hand out work as fast as %s do it",
                   remedy->kind == FINDING_MASTER ? say("Rank %.0f", number_at(pieces, "rank")) : "One thread",
                   remedy->kind == FINDING_MASTER ? say("its %s", say_counted(number_at(pieces, "workers"), "worker"))
                                                  : "the others");
    if (pieces)
        return say("There %s %s for %s%s; the longest takes %s", number_at(pieces, "count") == 1 ? "is" : "are",
                   say_counted(number_at(pieces, "count"), "task"),
                   say_counted(number_at(pieces, "workers"),
                               remedy->kind == FINDING_RANKS || is_pooled(finding) ? "worker" : "thread"),
                   flag_at(pieces, "dependences") ? ", with dependences" : "",
                   say_seconds(number_at(pieces, "longest_seconds")));
    if (turns)
        return say_turns(turns);
    if (remedy->remedy == REMEDY_RECEIVE_ANY_ORDER)
        return "Messages are received in another order than they come";
    if (remedy->remedy == REMEDY_MAKE_PROGRESS && finding->causes.count)
        return say("Data does not move while the partner is in %s", name_of(report, finding->causes.items->path));
    if (remedy->remedy == REMEDY_REMOVE_BARRIER)
        return "Those who wait at a barrier are the late ones after it";
    if (finding->kind == FINDING_OUT_OF_STEP && remedy->remedy != REMEDY_WAIT_LATER)
        return say("Another %s is the slowest each time", remedy->remedy == REMEDY_BALANCE_THREADS ? "thread" : "rank");
    return NULL;
}

const char *say_futile(const struct report *report, const struct finding *finding)
{
    size_t i;
    const json_t *entry;
    json_array_foreach (json_object_get(replay_of(report), "tried"), i, entry) {
        struct offered_remedy tried;
        if (remedy_read(report, entry, &tried) && finding->symptoms.count &&
            tried.path == finding->symptoms.items->path && tried.gain < FUTILE_SHARE * gain_of(finding) &&
            !finding_kinds[finding->kind].is_cost)
            return tried.remedy == REMEDY_REMOVE_BARRIER ? "removing the barrier would only move the wait"
                                                         : "waiting later would only move the wait";
    }
    return NULL;
}
