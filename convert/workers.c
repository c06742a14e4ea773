#include "convert/workers.h"

#include "common/search.h"

void workers_note_end(struct workers *workers, uint64_t pid, uint64_t time)
{
    array_push(&workers->ends, (struct worker_end){pid, time});
}

static int by_pid_and_time(const void *left, const void *right)
{
    const struct worker_end *a = left, *b = right;
    return a->pid != b->pid ? (a->pid > b->pid) - (a->pid < b->pid) : (a->time > b->time) - (a->time < b->time);
}

void workers_sort_ends(struct workers *workers)
{
    array_sort(&workers->ends, by_pid_and_time);
}

uint64_t workers_first_end(const struct workers *workers, uint64_t pid, uint64_t from)
{
    const struct worker_end *ends = workers->ends.items, wanted = {pid, from};
    size_t first = FIRST_WHERE(i, 0, workers->ends.count, by_pid_and_time(&ends[i], &wanted) >= 0);
    return first < workers->ends.count && ends[first].pid == pid ? ends[first].time : 0;
}

void workers_free(struct workers *workers)
{
    map_free(&workers->pids);
    array_free(&workers->ends);
}
