/* unended.h - names the annotated regions that a program begins and never ends, in a trace and a summary alike. */
#ifndef CONVERT_UNENDED_H
#define CONVERT_UNENDED_H
#include "convert/module.h"

/* For a region that had to be closed without its end. Warns once, and only of annotations. `site` may be NULL. */
void unended_warn(struct convert_process *process, const struct convert_region *region,
                  const struct convert_site *site);

/* Whether a thread has come to its own end when its journal ends. Others were only cut off in their regions. */
static inline bool unended_is_at_own_end(const struct convert_process *process, uint32_t thread)
{
    return !thread && process->run_ended_normally && !process->head->head.stopped;
}
#endif
