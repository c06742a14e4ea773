/* hot_lines.h - adds up the samples by source line and by library, for the keys "lines" and "libraries" of run.json.
 *
 * A line counts for the function in which its samples lie, on whatever call path. Each process sends its lines to rank
 * 0, but for those that are too small to matter. */
#ifndef CONVERT_HOT_LINES_H
#define CONVERT_HOT_LINES_H
#include "convert/conversion.h"
#include "convert/stacks.h"

struct hot_line {
    const struct region *region, *callee; /* the second is a system library's, or NULL */
    const struct convert_site *site;
    uint64_t ns, thread_ns, most_thread_ns; /* of the process; of the thread at hand; of any one before */
};

struct library_time {
    const struct symbol_module *module;
    uint64_t ns, unnamed_ns;
};

/* Of one process. Zeroed, it is empty. */
struct hot_lines {
    struct map line_indices, library_indices; /* plus 1 */
    ARRAY(struct hot_line) lines;
    ARRAY(struct library_time) libraries;
    uint64_t ns;
};

/* `region` is the innermost that is open, and `caller` the one around it; or NULL. */
void hot_lines_add(struct hot_lines *hot, const struct region *caller, const struct region *region,
                   const struct resolved_stack *stack, uint64_t ns);
void hot_lines_end_thread(struct hot_lines *hot);
void hot_lines_finish(struct process *process); /* adds them to the gather, and frees them */

void hot_lines_describe(const struct conversion *conversion, json_t *run); /* on rank 0 */
#endif
