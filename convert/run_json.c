#include "convert/run_json.h"

#include "common/rank_set.h"
#include "convert/coverage.h"
#include "convert/failure.h"
#include "convert/location.h"
#include "cube_writer/json.h"

#include <signal.h>

enum { RUN_FORMAT = 1, MOST_RANGES = 12 };

/* Frees the ranks. */
static json_t *sentence(const char *before, rank_set *ranks, const char *after)
{
    char *named = rank_set_into_text(ranks, "rank", MOST_RANGES), *text = xformat("%s%s%s", before, named, after);
    free(named);
    json_t *string = cube_json_text(text);
    free(text);
    return string;
}

static json_t *describe_failure(const struct process_list *processes)
{
    rank_set exited = {0}, unfinished = {0};
    int status = 0;
    ARRAY_EACH (entry, &processes->all) {
        const struct journal_process *head = &entry->head;
        if (!*entry->name)
            continue;
        bool is_unfinished = processes->run.uses_mpi && !head->head.stopped ? !head->has_finalized : !head->has_exited;
        if (head->has_exited && (is_unfinished || head->exit_status) &&
            (!exited.count || head->exit_status == status)) {
            status = head->exit_status;
            rank_set_add(&exited, entry->rank);
        } else if (is_unfinished) {
            rank_set_add(&unfinished, entry->rank);
        }
    }
    json_t *launcher_status = json_object_get(processes->launch, "status");
    int code = (int)json_integer_value(launcher_status);
    int signal = (int)json_integer_value(json_object_get(processes->launch, "signal"));
    signal = signal || code <= 128 || code >= 128 + NSIG ? signal : code - 128;
    char *start = signal            ? xformat("The run was ended by signal %d (%s)", signal, strsignal(signal))
                  : launcher_status ? xformat("The run ended with status %d", code)
                                    : xstrdup(exited.count ? "The run failed" : "The run was killed or crashed");
    char *before = xformat("%s%s", start, exited.count || unfinished.count ? ": " : ".");
    const struct journal_process *first = exited.count ? &processes->all.items[exited.items->first].head : NULL;
    bool skipped_finalize = first && processes->run.uses_mpi && !first->has_finalized && !first->head.stopped;
    char *after = xformat(" exited with status %d%s.", status, skipped_finalize ? " without MPI_Finalize" : "");
    json_t *text = exited.count       ? sentence(before, &exited, after)
                   : unfinished.count ? sentence(before, &unfinished, " did not finish.")
                                      : json_string(before);
    array_free(&unfinished);
    free(start);
    free(before);
    free(after);
    return text;
}

static json_t *say_failure(const json_t *failure, bool skipped_finalize, bool by_shmem, const json_t *launcher_status)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    int rank = 0, signal = 0, status = 0, line = 0;
    const char *function = "", *file = "";
    json_unpack((json_t *)failure, "{si s?i s?i s?s s?s s?i}", "rank", &rank, "signal", &signal, "status", &status,
                "function", &function, "file", &file, "line", &line);
    fprintf(stream, "The run failed: rank %d ", rank);
    if (signal)
        fprintf(stream, "crashed with signal %d (%s)", signal, strsignal(signal));
    else if (status)
        fprintf(stream, "exited with status %d%s", status, skipped_finalize ? " without MPI_Finalize" : "");
    else
        fputs(by_shmem ? "called shmem_global_exit" : "called MPI_Abort", stream);
    if (*function)
        fprintf(stream, " in %s", function);
    if (line)
        fprintf(stream, *function ? " (%s:%d)" : " at %s:%d", basename(file), line);
    if (!signal && !status && launcher_status)
        fprintf(stream, ", which ended the run with status %d", (int)json_integer_value(launcher_status));
    fputc('.', stream);
    fclose(stream);
    json_t *string = cube_json_text(text);
    free(text);
    return string;
}

static json_t *describe_ending(const struct conversion *conversion)
{
    const struct process_list *processes = &conversion->processes;
    if (processes->run.is_running)
        return json_pack("{ss ss}", "kind", "running", "text",
                         processes->run.is_seen_running
                             ? "The program is still running."
                             : "The program is still running, or was killed within the last two minutes.");
    if (processes->run.ended_normally)
        return json_pack("{ss ss}", "kind", "normal", "text", "The run ended normally.");
    const struct process_entry *first = failure_first(processes);
    json_t *failure = failure_describe(conversion);
    /* A program that returns an error from main has no place to name, and many ranks may have done the same. */
    bool says_more =
        first && (!first->head.has_exited || first->head.failure.signal || json_object_get(failure, "function"));
    return json_pack("{ss so so*}", "kind", "failed", "text",
                     says_more ? say_failure(failure, processes->run.uses_mpi && !first->head.has_finalized,
                                             first->head.failure.by_shmem, json_object_get(processes->launch, "status"))
                               : describe_failure(processes),
                     "first_failure", failure);
}

struct warnings {
    struct intern texts;
    ARRAY(rank_set) ranks;
};

static void add_warning(struct warnings *warnings, const char *text, uint32_t rank)
{
    uint32_t number = intern_text(&warnings->texts, text);
    array_extend(&warnings->ranks, number + 1);
    rank_set_add(&warnings->ranks.items[number], rank);
}

static void describe_warnings(const struct conversion *conversion, json_t *list)
{
    struct warnings warnings = {0};
    ARRAY_EACH (text, &conversion->processes.warnings)
        json_array_append_new(list, cube_json_text(*text));
    ARRAY_EACH (entry, &conversion->processes.all) {
        if (entry->head.unsampled & JOURNAL_UNSAMPLED_KERNEL)
            add_warning(&warnings,
                        "computation was not sampled, since this kernel's timers can interrupt system calls; "
                        "to have functions named, build with skin",
                        entry->rank);
        if (entry->head.unsampled & JOURNAL_UNSAMPLED_STACK)
            add_warning(&warnings,
                        "a thread was not sampled, since the program gave it a signal stack that Tarry "
                        "cannot stand in for; to have its functions named, build with skin",
                        entry->rank);
        if (entry->head.unsampled & JOURNAL_UNSAMPLED_PROCESSOR)
            add_warning(&warnings,
                        "Tarry has no port for this processor, so there are no samples, call stacks or blocked time, "
                        "and throttled functions still call their hooks; only functions built with skin are named",
                        entry->rank);
        int cause = entry->head.head.stopped;
        if (!cause)
            continue;
        char *text = xformat("recording stopped before the end of the run: %s",
                             cause == JOURNAL_STOPPED_AT_LIMIT  ? "EPK_TRACE_LIMIT was reached"
                             : cause == JOURNAL_STOPPED_FOR_MPI ? "Tarry had no adapter for the program's MPI"
                                                                : strerror(cause));
        add_warning(&warnings, text, entry->rank);
        free(text);
    }
    ARRAY_EACH (item, &conversion->gather.received)
        if (item->tag == GATHER_WARNING)
            add_warning(&warnings, item->bytes, item->rank);
    for (uint32_t i = 0; i < warnings.ranks.count; i++) {
        char *before = xformat("%s (", (const char *)intern_at(&warnings.texts, i));
        json_array_append_new(list, sentence(before, &warnings.ranks.items[i], ")"));
        free(before);
    }
    array_free(&warnings.ranks);
    intern_free(&warnings.texts);
}

struct throttled_totals {
    const struct throttled_item *earliest;
    uint32_t processes, last_rank;
};

static void describe_throttled(const struct conversion *conversion, json_t *list)
{
    uint64_t origin = process_list_start_time(&conversion->processes);
    struct intern functions = {0};
    ARRAY(struct throttled_totals) all_totals = {0};
    ARRAY_EACH (item, &conversion->gather.received) {
        if (item->tag != GATHER_THROTTLED)
            continue;
        const struct throttled_item *throttled = item->bytes;
        uint32_t number = intern(&functions, throttled->texts, item->size - sizeof *throttled);
        array_extend(&all_totals, number + 1);
        struct throttled_totals *totals = &all_totals.items[number];
        totals->processes += !totals->earliest || totals->last_rank != item->rank;
        totals->last_rank = item->rank;
        if (!totals->earliest || throttled->time < totals->earliest->time)
            totals->earliest = throttled;
    }
    ARRAY_EACH (totals, &all_totals) {
        const char *name = totals->earliest->texts;
        json_array_append_new(list, json_pack("{so so sI sf sI}", "name", cube_json_text(name), "file",
                                              cube_json_text(strchr(name, '\0') + 1), "line",
                                              (json_int_t)totals->earliest->line, "from_seconds",
                                              (double)(totals->earliest->time - origin) * 1e-9, "processes",
                                              (json_int_t)totals->processes));
    }
    array_free(&all_totals);
    intern_free(&functions);
}

static json_t *describe_process(const struct process_entry *entry)
{
    enum { OLDER_JOURNALS_PAGE_BITS = 12 };
    const struct journal_usage *usage = &entry->head.usage;
    uint64_t setup_ns = entry->head.setup_runqueue_ns;
    uint64_t runqueue_ns = usage->runqueue_ns > setup_ns ? usage->runqueue_ns - setup_ns : 0;
    return json_pack("{sI sf sf sf sI sI sI sI}", "rank", (json_int_t)entry->rank, "seconds",
                     (double)(entry->exit_time - process_start_time(entry)) * 1e-9, "cpu_seconds",
                     (double)usage->cpu_ns * 1e-9, "runqueue_seconds", (double)runqueue_ns * 1e-9, "major_faults",
                     (json_int_t)usage->major_faults, "minor_faults", (json_int_t)usage->minor_faults,
                     "peak_memory_bytes", (json_int_t)usage->peak_memory_bytes, "page_bytes",
                     (json_int_t)1 << (entry->head.page_bits ? entry->head.page_bits % 32 : OLDER_JOURNALS_PAGE_BITS));
}

static void describe_command(const struct conversion *conversion, json_t *run)
{
    ARRAY_EACH (item, &conversion->gather.received) {
        if (item->tag != GATHER_COMMAND)
            continue;
        json_t *words = json_array();
        for (const char *word = item->bytes; word < (const char *)item->bytes + item->size; word += strlen(word) + 1)
            json_array_append_new(words, cube_json_text(word));
        json_object_set_new(run, "command", words);
        json_object_set_new(run, "program", cube_json_text(basename((const char *)item->bytes)));
        return;
    }
}

static void describe_slurm_step(const struct process_list *processes, json_t *run)
{
    ARRAY_EACH (entry, &processes->all) {
        if (!entry->head.slurm_job)
            continue;
        json_t *step = entry->head.slurm_step ? json_integer(entry->head.slurm_step - 1) : NULL;
        json_object_set_new(run, "slurm",
                            json_pack("{sI so*}", "job_id", (json_int_t)entry->head.slurm_job, "step_id", step));
        return;
    }
}

static void name_unused_rules(const struct conversion *conversion, json_t *warnings)
{
    enum { MOST_NAMED = 20 };
    const struct filter *filter = conversion->symbols.filter;
    size_t count = filter_rule_count(filter), unused = 0;
    bool *has_matched = xcalloc(count, sizeof *has_matched);
    ARRAY_EACH (item, &conversion->gather.received)
        for (size_t rule = 0; item->tag == GATHER_FILTER_USE && rule < item->size && rule < count; rule++)
            has_matched[rule] |= ((const char *)item->bytes)[rule];
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    for (size_t rule = 0; rule < count; rule++) {
        if (has_matched[rule] || unused++ >= MOST_NAMED)
            continue;
        char *name = filter_rule_name(filter, rule);
        fprintf(stream, "%s%s", unused > 1 ? ", " : "no recorded function matches the filter's ", name);
        free(name);
    }
    if (unused > MOST_NAMED)
        fprintf(stream, " and %zu more", unused - MOST_NAMED);
    fclose(stream);
    if (unused)
        json_array_append_new(warnings, cube_json_text(text));
    free(text);
    free(has_matched);
}

/* A module may have begun the list. */
static json_t *list_in(json_t *run, const char *key)
{
    if (!json_object_get(run, key))
        json_object_set_new(run, key, json_array());
    return json_object_get(run, key);
}

void run_json_describe(struct conversion *conversion)
{
    const struct process_list *processes = &conversion->processes;
    json_t *run = conversion->run;
    bool is_sampled = false;
    uint64_t started_ns = UINT64_MAX;
    ARRAY_EACH (entry, &processes->all) {
        if (*entry->name && entry->head.first_clock.realtime_ns < started_ns)
            started_ns = entry->head.first_clock.realtime_ns;
        is_sampled |= entry->head.is_sampled;
        if (*entry->name)
            json_array_append_new(list_in(run, "processes"), describe_process(entry));
    }
    json_object_update_new(run,
                           json_pack("{si sI so sb}", "format", RUN_FORMAT, "ranks", (json_int_t)processes->run.ranks,
                                     "ending", describe_ending(conversion), "sampled", is_sampled));
    cost_describe(conversion, run);
    json_object_set_new(run, "started", json_integer((json_int_t)(started_ns / 1000000000)));
    describe_command(conversion, run);
    describe_warnings(conversion, list_in(run, "warnings"));
    name_unused_rules(conversion, list_in(run, "warnings"));
    describe_slurm_step(processes, run);
    coverage_describe(conversion, run);
    hot_lines_describe(conversion, run);
    describe_throttled(conversion, list_in(run, "throttled"));
}

static bool contains(const json_t *list, const json_t *wanted)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_equal(json_array_get(list, i), wanted))
            return true;
    return false;
}

void run_json_take_totals(json_t *run, json_t *totals)
{
    static const char *const keys[] = {"lines", "libraries", "files", "overhead_seconds", "event_seconds"};
    for (size_t i = 0; i < LENGTH(keys); i++)
        if (json_object_get(totals, keys[i]))
            json_object_set(run, keys[i], json_object_get(totals, keys[i]));
    json_object_update(json_object_get(run, "missing"), json_object_get(totals, "missing"));
    size_t index;
    json_t *warning;
    json_array_foreach (json_object_get(totals, "warnings"), index, warning)
        if (!contains(json_object_get(run, "warnings"), warning))
            json_array_append(list_in(run, "warnings"), warning);
}
