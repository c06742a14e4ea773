#include "pearl/problems.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

static const struct {
    const char *name, *heading;
} kinds[PEARL_PROBLEM_KINDS] = {
    [PEARL_UNMATCHED_SENDS] = {"unmatched_sends", "Sends without a receive"},
    [PEARL_UNMATCHED_RECEIVES] = {"unmatched_receives", "Receives without a send"},
    [PEARL_UNMATCHED_COLLECTIVES] = {"unmatched_collectives", "Unmatched collective operations"},
    [PEARL_AMBIGUOUS_MESSAGES] = {"ambiguous_messages", "Messages whose order among threads is ambiguous"},
    [PEARL_UNBALANCED_REGIONS] = {"unbalanced_regions", "Unbalanced regions"},
    [PEARL_UNKNOWN_RECORDS] = {"unknown_records", "Unknown records skipped"},
    [PEARL_BAD_REFERENCES] = {"bad_references", "Records skipped because they refer to nothing"},
    [PEARL_FOLDED_PATHS] = {"folded_paths", "Ranks whose call paths beyond the first million count as their callers"},
};

void pearl_note_problem(struct pearl_problems *problems, enum pearl_problem_kind kind, uint64_t count,
                        uint64_t position, const char *format, ...)
{
    struct pearl_problem *problem = &problems->of[kind];
#pragma omp critical(pearl_problems)
    {
        if (!problem->count || position < problem->position) {
            va_list arguments;
            va_start(arguments, format);
            vsnprintf(problem->example, sizeof problem->example, format, arguments);
            va_end(arguments);
            problem->position = position;
        }
        problem->count += count;
    }
}

void pearl_note_damage(struct pearl_problems *problems, const char *file, const char *what)
{
    char *sentence = xformat("%s %s.", file, what);
#pragma omp critical(pearl_problems)
    array_push(&problems->damaged_files, sentence);
}

void pearl_ignore_truncation(struct pearl_problems *problems)
{
    static const enum pearl_problem_kind open[] = {PEARL_UNMATCHED_SENDS, PEARL_UNMATCHED_RECEIVES,
                                                   PEARL_UNMATCHED_COLLECTIVES, PEARL_UNBALANCED_REGIONS};
    for (size_t i = 0; i < LENGTH(open); i++)
        problems->of[open[i]].count = 0;
}

static int compare_sentences(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

void pearl_gather_problems(struct pearl_problems *problems, const struct communicator *world)
{
    byte_array own = {0};
    array_append(&own, problems->of, sizeof problems->of);
    ARRAY_EACH (sentence, &problems->damaged_files)
        array_append(&own, *sentence, strlen(*sentence) + 1);
    byte_array *all = communicator_gather(world, &own);
    for (int rank = 1; all && rank < world->size; rank++) {
        const struct pearl_problem *theirs = (const struct pearl_problem *)all[rank].items;
        for (int kind = 0; kind < PEARL_PROBLEM_KINDS; kind++)
            if (theirs[kind].count)
                pearl_note_problem(problems, kind, theirs[kind].count, theirs[kind].position, "%s",
                                   theirs[kind].example);
        const char *text = (const char *)all[rank].items;
        for (size_t at = sizeof problems->of; at < all[rank].count; at += strlen(text + at) + 1)
            array_push(&problems->damaged_files, xstrdup(text + at));
    }
    array_sort(&problems->damaged_files, compare_sentences);
    communicator_free_arrays(world, all);
}

const char *pearl_problem_name(enum pearl_problem_kind kind)
{
    return kinds[kind].name;
}

char *pearl_problem_sentence(const struct pearl_problems *problems, enum pearl_problem_kind kind)
{
    const struct pearl_problem *problem = &problems->of[kind];
    return xformat("%s: %" PRIu64 " (%s%s).", kinds[kind].heading, problem->count, problem->count > 1 ? "such as " : "",
                   problem->example);
}
