#include "convert/process_list.h"

#include "common/experiment.h"
#include "common/files.h"
#include "common/journal_files.h"
#include "convert/discovery.h"

#include <sys/stat.h>
#include <time.h>

char *process_directory(const char *experiment, const struct process_entry *entry)
{
    return xformat("%s/" EXPERIMENT_JOURNALS "/%s", experiment, entry->name);
}

static int by_start(const void *left, const void *right)
{
    const struct process_entry *a = left, *b = right;
    uint64_t first = a->head.first_clock.realtime_ns, second = b->head.first_clock.realtime_ns;
    int order = first != second ? (first > second) - (first < second) : strcmp(a->name, b->name);
    return order ? order : a->owner - b->owner;
}

/* A journal on a host's own disk is found by all ranks of scout there, and the least loaded gets it. Leaves `found` in
 * the order of starting. */
static void merge_found_journals(const struct communicator *world, process_entries *found)
{
    uint64_t *loads = xcalloc((size_t)world->size, sizeof *loads);
    size_t kept = 0;
    array_sort(found, by_start);
    for (size_t next = 0; next < found->count;) {
        struct process_entry best = found->items[next];
        for (; next < found->count && !strcmp(found->items[next].name, best.name); next++)
            if (loads[found->items[next].owner] < loads[best.owner])
                best = found->items[next];
        loads[best.owner] += best.size;
        found->items[kept++] = best;
    }
    found->count = kept;
    free(loads);
}

/* A program that calls exec ends when the next one starts in its process. `found` is in the order of starting. */
static void end_replaced_programs(process_entries *found)
{
    struct map latest = {0};
    ARRAY_EACH (entry, found) {
        const struct journal_process *head = &entry->head;
        uint64_t *known = map_at(&latest, hash_add(hash_bytes(head->host, strlen(head->host)), (uint64_t)head->pid));
        struct journal_process *replaced = (struct journal_process *)(uintptr_t)*known;
        if (replaced && !replaced->has_exited) {
            replaced->has_exited = true;
            replaced->clocks[replaced->latest != 0] = head->first_clock;
        }
        *known = (uintptr_t)head;
    }
    map_free(&latest);
}

/* A launcher may give one job after another the same identity, or none. A rank's second start is then one of the second
 * job. `found` is in the order of starting. */
static void distinguish_jobs(process_entries *found)
{
    struct map starts = {0};
    ARRAY_EACH (entry, found) {
        struct journal_process *head = &entry->head;
        uint64_t job = hash_add(head->job, (uint64_t)head->ranks);
        if (head->job)
            head->job = hash_add(job, (*map_at(&starts, hash_add(job, (uint64_t)head->rank)))++) | 1;
    }
    map_free(&starts);
}

static uint64_t lifetime(const struct journal_process *head)
{
    return journal_latest_clock(head)->monotonic_ns - head->first_clock.monotonic_ns;
}

/* A shell, `env` or `time` on scan's line: it was measured as if it were the program, but only started another. */
static bool is_wrapper_process(const struct process_entry *entry)
{
    enum { LEAST_CPU_NS = 50000000 };
    return entry->head.is_unwound && entry->threads == 1 && entry->head.usage.cpu_ns < LEAST_CPU_NS;
}

/* Without MPI, a script, exec or a child gives processes that are no ranks of one run: the longest of each
 * launched rank counts. */
static void choose_serial_processes(struct process_list *processes, const process_entries *found)
{
    ARRAY_EACH (entry, found) {
        array_extend(&processes->all,
                     (size_t)(entry->head.ranks > entry->head.rank ? entry->head.ranks : entry->head.rank + 1));
        struct process_entry *chosen = &processes->all.items[entry->head.rank];
        if (!*chosen->name ||
            (is_wrapper_process(chosen) == is_wrapper_process(entry) ? lifetime(&entry->head) > lifetime(&chosen->head)
                                                                     : is_wrapper_process(chosen)))
            *chosen = *entry;
    }
}

/* A script may have run several MPI jobs: the one that took the most core time counts. 0 if there is none. */
static uint64_t choose_job(const process_entries *found)
{
    struct map times = {0};
    uint64_t best = 0;
    ARRAY_EACH (entry, found) {
        const struct journal_process *head = &entry->head;
        if (!head->job)
            continue;
        *map_at(&times, head->job) += lifetime(head);
        if (!best || *map_find(&times, head->job) > *map_find(&times, best))
            best = head->job;
    }
    map_free(&times);
    return best;
}

static void add_rank(struct process_list *processes, const struct process_entry *entry, uint32_t rank)
{
    array_extend(&processes->all, rank + 1);
    if (!*processes->all.items[rank].name)
        processes->all.items[rank] = *entry;
}

static void choose_processes(struct process_list *processes, const process_entries *found)
{
    uint64_t job = choose_job(found);
    processes->run.uses_mpi = job != 0;
    if (!job)
        choose_serial_processes(processes, found);
    ARRAY_EACH (entry, found) {
        if (job && entry->head.job == job) {
            array_extend(&processes->all, (size_t)entry->head.ranks);
            add_rank(processes, entry, (uint32_t)entry->head.rank);
        }
    }
    /* A rank that never came out of MPI_Init is known by its launcher's variables. */
    ARRAY_EACH (entry, found)
        if (job && !entry->head.job && (size_t)entry->head.ranks == processes->all.count &&
            entry->head.rank < entry->head.ranks)
            add_rank(processes, entry, (uint32_t)entry->head.rank);
    processes->run.ranks = (uint32_t)processes->all.count;
    for (uint32_t rank = 0; rank < processes->run.ranks; rank++) {
        struct process_entry *entry = &processes->all.items[rank];
        entry->rank = rank;
        entry->threads += !entry->threads;
        processes->run.is_summary |= entry->head.is_summary;
        processes->run.is_thinned |= entry->head.is_thinned || journal_has_window(&entry->head);
    }
    processes->run.is_thinned &= !processes->run.is_summary;
}

/* Lists the journals that are not converted, except for wrapper processes, which only started others.
 * `found` is in the order of starting. */
static void list_other_journals(struct process_list *processes, const process_entries *found)
{
    struct intern known = {0}, jobs = {0};
    ARRAY_EACH (entry, &processes->all)
        intern_text(&known, entry->name);
    ARRAY_EACH (entry, found) {
        if (intern_find(&known, entry->name, strlen(entry->name)) != INTERN_NONE)
            continue;
        intern_text(&known, entry->name);
        if (entry->head.job) {
            uint32_t job = intern(&jobs, &entry->head.job, sizeof entry->head.job);
            array_extend(&processes->other_jobs, job + 1);
            processes->other_jobs.items[job].id = entry->head.job;
            array_push(&processes->other_jobs.items[job].journals, xstrdup(entry->name));
        } else if (processes->run.uses_mpi ? !entry->head.is_unwound : !is_wrapper_process(entry)) {
            array_push(&processes->left_over, xstrdup(entry->name));
        }
    }
    ARRAY_EACH (name, &processes->listed)
        if (intern_find(&known, *name, strlen(*name)) == INTERN_NONE && journal_files_are_named(*name))
            array_push(&processes->unread, xstrdup(*name));
    intern_free(&known);
    intern_free(&jobs);
}

/* launch.json tells how the whole script ended, which says nothing about one of its several jobs. */
static json_t *read_launch(const struct process_list *processes, const char *experiment)
{
    string_array jobs = experiment_list_jobs(experiment);
    char *path = path_join(experiment, EXPERIMENT_LAUNCH);
    json_t *launch = jobs.count || processes->other_jobs.count ? NULL : json_load_file(path, 0, NULL);
    free(path);
    string_array_free(&jobs);
    return launch;
}

static bool has_ended_normally(const struct process_list *processes)
{
    json_t *status = json_object_get(processes->launch, "status");
    if (processes->run.is_running || json_integer_value(status) ||
        json_integer_value(json_object_get(processes->launch, "signal")))
        return false;
    ARRAY_EACH (entry, &processes->all) /* it has ended the others on purpose */
        if (*entry->name && entry->head.failure.by_shmem && !entry->head.failure.ticks)
            return true;
    ARRAY_EACH (entry, &processes->all) {
        const struct journal_process *head = &entry->head;
        bool skipped_finalize = processes->run.uses_mpi && !head->has_finalized && !head->head.stopped;
        if (*entry->name && (skipped_finalize || (!status && (!head->has_exited || head->exit_status))))
            return false;
    }
    return true;
}

static uint64_t nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* The last moment at which the run is known to have lived, or 0. */
static uint64_t find_end(const struct process_list *processes, const char *experiment)
{
    struct stat status = {0};
    double ended = json_number_value(json_object_get(processes->launch, "ended"));
    if (processes->run.is_running) {
        clock_gettime(CLOCK_REALTIME, &status.st_mtim);
    } else if (ended > 0 && ended < 1e10) {
        return (uint64_t)(ended * 1e9);
    } else if (processes->launch) {
        char *path = path_join(experiment, EXPERIMENT_HEARTBEAT);
        stat(path, &status);
        free(path);
    }
    return nanoseconds(status.st_mtim);
}

/* Blocks of consecutive ranks, of about equal size. A journal on a host's own disk has its owner already. */
static void assign_owners(const struct communicator *world, struct process_list *processes)
{
    double total = 1, before = 0;
    ARRAY_EACH (entry, &processes->all)
        total += (double)entry->size;
    ARRAY_EACH (entry, &processes->all) {
        if (!entry->is_local)
            entry->owner = (int)((before + (double)entry->size / 2) / total * world->size);
        before += (double)entry->size;
    }
}

static bool build_on_root(const struct communicator *world, const char *experiment, const byte_array *found_by_rank,
                          struct process_list *processes, struct error *err)
{
    process_entries found = {0};
    for (int rank = 0; rank < world->size; rank++)
        array_append(&found, found_by_rank[rank].items, found_by_rank[rank].count / sizeof *found.items);
    merge_found_journals(world, &found);
    end_replaced_programs(&found);
    distinguish_jobs(&found);
    choose_processes(processes, &found);
    list_other_journals(processes, &found);
    array_free(&found);
    if (!processes->all.count)
        return error_set(err, "%s/" EXPERIMENT_JOURNALS " holds no journal that can be read on this host", experiment);

    processes->launch = read_launch(processes, experiment);
    processes->run.is_running = experiment_is_running(experiment);
    processes->run.is_seen_running = processes->run.is_running && experiment_has_live_process(experiment);
    processes->run.ended_normally = has_ended_normally(processes);
    clocks_align(processes, find_end(processes, experiment));
    assign_owners(world, processes);
    return true;
}

static void distribute(const struct communicator *world, struct process_list *processes)
{
    byte_array run = {0}, *shares = world->rank ? NULL : xcalloc((size_t)world->size, sizeof *shares);
    array_append(&run, (const unsigned char *)&processes->run, sizeof processes->run);
    communicator_broadcast(world, 0, &run);
    memcpy(&processes->run, run.items, sizeof processes->run);
    array_free(&run);
    for (size_t i = 0; shares && i < processes->all.count; i++)
        array_append(&shares[processes->all.items[i].owner], &processes->all.items[i], sizeof *processes->all.items);
    byte_array own = communicator_scatter(world, shares);
    array_append(&processes->own, own.items, own.count / sizeof *processes->own.items);
    array_free(&own);
}

bool process_list_build(const struct communicator *world, const char *experiment, struct process_list *processes,
                        struct error *err)
{
    *processes = (struct process_list){0};
    char *journals = path_join(experiment, EXPERIMENT_JOURNALS);
    byte_array found = {0};
    bool ok = world->rank || directory_list(journals, &processes->listed, err);
    ok = discover_journals(world, journals, &processes->listed, &found, err) && ok;
    byte_array *found_by_rank = communicator_gather(world, &found);
    ok =
        communicator_all_ok(world, ok, err) &&
        communicator_all_ok(world, world->rank || build_on_root(world, experiment, found_by_rank, processes, err), err);
    if (ok)
        distribute(world, processes);
    communicator_free_arrays(world, found_by_rank);
    free(journals);
    return ok;
}

void process_list_free(struct process_list *processes)
{
    array_free(&processes->own);
    array_free(&processes->all);
    string_array_free(&processes->listed);
    string_array_free(&processes->unread);
    string_array_free(&processes->left_over);
    ARRAY_EACH (job, &processes->other_jobs)
        string_array_free(&job->journals);
    array_free(&processes->other_jobs);
    string_array_free(&processes->warnings);
    json_decref(processes->launch);
}
