#include "convert/census.h"

#include "common/experiment.h"
#include "common/files.h"
#include "common/journal_files.h"
#include "convert/heads.h"

#include <sys/stat.h>
#include <time.h>

static int by_start(const void *left, const void *right)
{
    const struct census_entry *a = left, *b = right;
    uint64_t first = a->head.first_clock.realtime_ns, second = b->head.first_clock.realtime_ns;
    int order = first != second ? (first > second) - (first < second) : strcmp(a->name, b->name);
    return order ? order : a->owner - b->owner;
}

/* Of the ranks that can read a local journal, the least loaded gets it. */
static void merge_sightings(const struct communicator *world, census_entries *found)
{
    uint64_t *loads = xcalloc((size_t)world->size, sizeof *loads);
    size_t kept = 0;
    array_sort(found, by_start);
    for (size_t next = 0; next < found->count;) {
        struct census_entry best = found->items[next];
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
static void end_replaced_programs(census_entries *found)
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
static void tell_jobs_apart(census_entries *found)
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
    return head->clocks[head->latest != 0].monotonic_ns - head->first_clock.monotonic_ns;
}

/* A shell, `env` or `time` on scan's line: it was woken as the program, but only started another. */
static bool is_bystander(const struct census_entry *entry)
{
    enum { LEAST_CPU_NS = 50000000 };
    return entry->head.is_unwound && entry->threads == 1 && entry->head.usage.cpu_ns < LEAST_CPU_NS;
}

/* Without MPI, a script, exec or a child gives processes that are no ranks of one run: the longest of each
 * launched rank counts. */
static void choose_serial_processes(struct census *census, const census_entries *found)
{
    ARRAY_EACH (entry, found) {
        array_extend(&census->all,
                     (size_t)(entry->head.ranks > entry->head.rank ? entry->head.ranks : entry->head.rank + 1));
        struct census_entry *rival = &census->all.items[entry->head.rank];
        if (!*rival->name ||
            (is_bystander(rival) == is_bystander(entry) ? lifetime(&entry->head) > lifetime(&rival->head)
                                                        : is_bystander(rival)))
            *rival = *entry;
    }
}

/* A script may have run several MPI jobs: the one that took the most core time counts. 0 if there is none. */
static uint64_t choose_job(const census_entries *found)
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

static void place(struct census *census, const struct census_entry *entry, uint32_t rank)
{
    array_extend(&census->all, rank + 1);
    if (!*census->all.items[rank].name)
        census->all.items[rank] = *entry;
}

static void choose_processes(struct census *census, const census_entries *found)
{
    uint64_t job = choose_job(found);
    census->run.uses_mpi = job != 0;
    if (!job)
        choose_serial_processes(census, found);
    ARRAY_EACH (entry, found) {
        if (job && entry->head.job == job) {
            array_extend(&census->all, (size_t)entry->head.ranks);
            place(census, entry, (uint32_t)entry->head.rank);
        }
    }
    /* A rank that never came out of MPI_Init is known by its launcher's variables. */
    ARRAY_EACH (entry, found)
        if (job && !entry->head.job && (size_t)entry->head.ranks == census->all.count &&
            entry->head.rank < entry->head.ranks)
            place(census, entry, (uint32_t)entry->head.rank);
    census->run.ranks = (uint32_t)census->all.count;
    for (uint32_t rank = 0; rank < census->run.ranks; rank++) {
        struct census_entry *entry = &census->all.items[rank];
        entry->rank = rank;
        entry->threads += !entry->threads;
        census->run.is_summary |= entry->head.is_summary;
    }
}

/* What is not converted is set apart, except for programs that were woken only as they started others.
 * `found` is in the order of starting. */
static void sort_out_others(struct census *census, const census_entries *found)
{
    struct intern known = {0}, jobs = {0};
    ARRAY_EACH (entry, &census->all)
        intern_text(&known, entry->name);
    ARRAY_EACH (entry, found) {
        if (intern_find(&known, entry->name, strlen(entry->name)) != INTERN_NONE)
            continue;
        intern_text(&known, entry->name);
        if (entry->head.job) {
            uint32_t job = intern(&jobs, &entry->head.job, sizeof entry->head.job);
            array_extend(&census->other_jobs, job + 1);
            census->other_jobs.items[job].id = entry->head.job;
            array_push(&census->other_jobs.items[job].journals, xstrdup(entry->name));
        } else if (census->run.uses_mpi ? !entry->head.is_unwound : !is_bystander(entry)) {
            array_push(&census->left_over, xstrdup(entry->name));
        }
    }
    ARRAY_EACH (name, &census->listed)
        if (intern_find(&known, *name, strlen(*name)) == INTERN_NONE && journal_files_are_named(*name))
            array_push(&census->unread, xstrdup(*name));
    intern_free(&known);
    intern_free(&jobs);
}

/* scan's note tells how the whole script ended, which says nothing about one of its several jobs. */
static json_t *read_launch(const struct census *census, const char *experiment)
{
    string_array jobs = experiment_list_jobs(experiment);
    char *path = path_join(experiment, EXPERIMENT_LAUNCH);
    json_t *launch = jobs.count || census->other_jobs.count ? NULL : json_load_file(path, 0, NULL);
    free(path);
    string_array_free(&jobs);
    return launch;
}

static bool has_ended_normally(const struct census *census)
{
    json_t *status = json_object_get(census->launch, "status");
    if (census->run.is_running || json_integer_value(status) ||
        json_integer_value(json_object_get(census->launch, "signal")))
        return false;
    ARRAY_EACH (entry, &census->all) {
        const struct journal_process *head = &entry->head;
        bool skipped_finalize = census->run.uses_mpi && !head->has_finalized && !head->head.stopped;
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
static uint64_t find_end(const struct census *census, const char *experiment)
{
    struct stat status = {0};
    double ended = json_number_value(json_object_get(census->launch, "ended"));
    if (census->run.is_running) {
        clock_gettime(CLOCK_REALTIME, &status.st_mtim);
    } else if (ended > 0 && ended < 1e10) {
        return (uint64_t)(ended * 1e9);
    } else if (census->launch) {
        char *path = path_join(experiment, EXPERIMENT_HEARTBEAT);
        stat(path, &status);
        free(path);
    }
    return nanoseconds(status.st_mtim);
}

/* Runs of consecutive ranks, of about equal size. */
static void assign_owners(const struct communicator *world, struct census *census)
{
    double total = 1, before = 0;
    ARRAY_EACH (entry, &census->all)
        total += (double)entry->size;
    ARRAY_EACH (entry, &census->all) {
        if (!entry->is_local)
            entry->owner = (int)((before + (double)entry->size / 2) / total * world->size);
        before += (double)entry->size;
    }
}

static bool make_plan(const struct communicator *world, const char *experiment, const byte_array *sightings,
                      struct census *census, struct error *err)
{
    census_entries found = {0};
    for (int rank = 0; rank < world->size; rank++)
        array_append(&found, sightings[rank].items, sightings[rank].count / sizeof *found.items);
    merge_sightings(world, &found);
    end_replaced_programs(&found);
    tell_jobs_apart(&found);
    choose_processes(census, &found);
    sort_out_others(census, &found);
    array_free(&found);
    if (!census->all.count)
        return error_set(err, "%s/" EXPERIMENT_JOURNALS " holds no journal that can be read on this host", experiment);

    census->launch = read_launch(census, experiment);
    census->run.is_running = experiment_is_running(experiment);
    census->run.is_seen_running = census->run.is_running && experiment_has_live_process(experiment);
    census->run.ended_normally = has_ended_normally(census);
    census_align_clocks(census, find_end(census, experiment));
    assign_owners(world, census);
    return true;
}

static void distribute(const struct communicator *world, struct census *census)
{
    byte_array run = {0}, *shares = world->rank ? NULL : xcalloc((size_t)world->size, sizeof *shares);
    array_append(&run, (const unsigned char *)&census->run, sizeof census->run);
    communicator_broadcast(world, 0, &run);
    memcpy(&census->run, run.items, sizeof census->run);
    array_free(&run);
    for (size_t i = 0; shares && i < census->all.count; i++)
        array_append(&shares[census->all.items[i].owner], &census->all.items[i], sizeof *census->all.items);
    byte_array own = communicator_scatter(world, shares);
    array_append(&census->own, own.items, own.count / sizeof *census->own.items);
    array_free(&own);
}

bool census_take(const struct communicator *world, const char *experiment, struct census *census, struct error *err)
{
    *census = (struct census){0};
    char *journals = path_join(experiment, EXPERIMENT_JOURNALS);
    byte_array found = {0};
    bool ok = world->rank || directory_list(journals, &census->listed, err);
    ok = heads_read(world, journals, &census->listed, &found, err) && ok;
    byte_array *sightings = communicator_gather(world, &found);
    ok = communicator_all_ok(world, ok, err) &&
         communicator_all_ok(world, world->rank || make_plan(world, experiment, sightings, census, err), err);
    if (ok)
        distribute(world, census);
    communicator_free_arrays(world, sightings);
    free(journals);
    return ok;
}

void census_free(struct census *census)
{
    array_free(&census->own);
    array_free(&census->all);
    string_array_free(&census->listed);
    string_array_free(&census->unread);
    string_array_free(&census->left_over);
    ARRAY_EACH (job, &census->other_jobs)
        string_array_free(&job->journals);
    array_free(&census->other_jobs);
    string_array_free(&census->warnings);
    json_decref(census->launch);
}
