#include "convert/hot_lines.h"

#include "convert/process.h"
#include "cube_writer/json.h"

enum { MOST_LINES = 2000, SMALLEST_SHARE = 1000 }; /* a line below a thousandth of its process's samples is left out */

struct line_item {
    uint64_t ns, thread_excess_ns;
    uint32_t function_line, line;
    char texts[]; /* the function's name, its file, the line's file and the callee, each ended by a zero byte */
};

struct library_item {
    uint64_t ns, unnamed_ns;
    char path[];
};

void hot_lines_add(struct hot_lines *hot, const struct region *caller, const struct region *region,
                   const struct resolved_stack *stack, uint64_t ns)
{
    hot->ns += ns;
    if (stack->module) {
        uint64_t *index = map_at(&hot->library_indices, (uintptr_t)stack->module);
        if (!*index)
            array_extend(&hot->libraries, *index = hot->libraries.count + 1);
        struct library_time *library = &hot->libraries.items[*index - 1];
        *library = (struct library_time){stack->module, library->ns + ns, library->unnamed_ns + stack->is_unnamed * ns};
    }
    const struct region *callee = region && region->description.origin == ORIGIN_SYSTEM_LIBRARY ? region : NULL;
    region = callee ? caller : region;
    if (!region || !stack->line)
        return;
    uint64_t *index = map_at(&hot->line_indices, hash_add(hash_add(hash_add(0, (uintptr_t)callee), (uintptr_t)region),
                                                          (uintptr_t)stack->line));
    if (!*index) {
        array_push(&hot->lines, (struct hot_line){.region = region, .callee = callee, .site = stack->line});
        *index = hot->lines.count;
    }
    hot->lines.items[*index - 1].thread_ns += ns;
}

void hot_lines_end_thread(struct hot_lines *hot)
{
    ARRAY_EACH (line, &hot->lines) {
        line->ns += line->thread_ns;
        line->most_thread_ns = line->thread_ns > line->most_thread_ns ? line->thread_ns : line->most_thread_ns;
        line->thread_ns = 0;
    }
}

static void add_item(struct process *process, enum gather_tag tag, const void *start, size_t size,
                     const char *const *texts)
{
    byte_array item = {0};
    array_append(&item, (const unsigned char *)start, size);
    for (; *texts; texts++)
        array_append(&item, *texts, strlen(*texts) + 1);
    gather_add(&process->conversion->gather, tag, process->public.rank, item.items, item.count);
    array_free(&item);
}

void hot_lines_finish(struct process *process)
{
    struct hot_lines *hot = &process->hot_lines;
    ARRAY_EACH (line, &hot->lines) {
        const struct convert_region *function = &line->region->description;
        struct line_item item = {line->ns, line->most_thread_ns - line->ns / process->public.threads, function->line,
                                 line->site->line};
        if (line->ns >= hot->ns / SMALLEST_SHARE)
            add_item(process, GATHER_LINE, &item, sizeof item,
                     (const char *[]){function->name, function->file, line->site->file,
                                      line->callee ? line->callee->description.name : "", NULL});
    }
    ARRAY_EACH (library, &hot->libraries)
        add_item(process, GATHER_LIBRARY, &(struct library_item){library->ns, library->unnamed_ns},
                 sizeof(struct library_item), (const char *[]){module_path(library->module), NULL});
    map_free(&hot->line_indices);
    map_free(&hot->library_indices);
    array_free(&hot->lines);
    array_free(&hot->libraries);
}

/* A line's or a library's sums over the ranks. */
struct sampled_total {
    const void *item;
    uint64_t ns, most_rank_ns, thread_excess_ns, unnamed_ns;
};
typedef ARRAY(struct sampled_total) sampled_totals;

static int by_time(const void *left, const void *right)
{
    const struct sampled_total *a = left, *b = right;
    return (a->ns < b->ns) - (a->ns > b->ns);
}

/* Both kinds of item begin with two sums, and the rest says which line or library it is. */
static sampled_totals add_up(const struct conversion *conversion, enum gather_tag tag)
{
    struct intern identities = {0};
    sampled_totals totals = {0};
    ARRAY_EACH (item, &conversion->gather.received) {
        if (item->tag != tag)
            continue;
        const uint64_t *sums = item->bytes;
        uint32_t number = intern(&identities, sums + 2, item->size - 2 * sizeof *sums);
        array_extend(&totals, number + 1);
        struct sampled_total *total = &totals.items[number];
        total->item = item->bytes;
        total->ns += sums[0];
        total->most_rank_ns = sums[0] > total->most_rank_ns ? sums[0] : total->most_rank_ns;
        *(tag == GATHER_LINE ? &total->thread_excess_ns : &total->unnamed_ns) += sums[1];
    }
    intern_free(&identities);
    array_sort(&totals, by_time);
    return totals;
}

void hot_lines_describe(const struct conversion *conversion, json_t *run)
{
    double ranks = (double)conversion->processes.all.count;
    json_t *lines = json_array(), *libraries = json_array();
    sampled_totals totals = add_up(conversion, GATHER_LINE);
    for (size_t i = 0; i < totals.count && i < MOST_LINES; i++) {
        const struct sampled_total *total = &totals.items[i];
        const struct line_item *line = total->item;
        const char *function_file = strchr(line->texts, '\0') + 1, *file = strchr(function_file, '\0') + 1;
        json_array_append_new(
            lines, json_pack("{so so sI so so sI sf sf sf}", "function", cube_json_text(line->texts), "function_file",
                             cube_json_text(function_file), "function_line", (json_int_t)line->function_line, "callee",
                             cube_json_text(strchr(file, '\0') + 1), "file", cube_json_text(file), "line",
                             (json_int_t)line->line, "seconds", (double)total->ns * 1e-9, "rank_excess_seconds",
                             ((double)total->most_rank_ns - (double)total->ns / ranks) * 1e-9, "thread_excess_seconds",
                             (double)total->thread_excess_ns / ranks * 1e-9));
    }
    array_free(&totals);
    totals = add_up(conversion, GATHER_LIBRARY);
    ARRAY_EACH (total, &totals)
        json_array_append_new(libraries,
                              json_pack("{so sf sf}", "file",
                                        cube_json_text(((const struct library_item *)total->item)->path), "seconds",
                                        (double)total->ns * 1e-9, "unnamed_seconds", (double)total->unnamed_ns * 1e-9));
    array_free(&totals);
    json_object_set_new(run, "lines", lines);
    json_object_set_new(run, "libraries", libraries);
}
