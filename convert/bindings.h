/* bindings.h - what an enter record means. It holds only a slot number, which an earlier JOURNAL_BIND_* record has
 * bound to a function, a call with its site, or an unwound stack. Addresses become names here, once for each binding
 * and not for each event. All that a binding points to belongs to the process or to the symbols. */
#ifndef CONVERT_BINDINGS_H
#define CONVERT_BINDINGS_H
#include "convert/process.h"

enum binding_kind {
    BOUND_TO_NOTHING = 0,
    BOUND_FUNCTION, /* an instrumented function; a return closes it */
    BOUND_CALL,     /* a wrapped call; a return closes it */
    BOUND_REGION,   /* JOURNAL_REGION_END closes it */
    BOUND_STACK,    /* the stack at the event that follows */
    BOUND_SAMPLE,   /* the stack at a tick of the timer */
    BOUND_IGNORED,  /* entering it opens nothing: a filtered region, or only an adapter's record */
};

struct binding {
    enum binding_kind kind;
    OTF2_SourceCodeLocationRef site_id;
    const struct region *region;            /* NULL for a hidden function */
    const struct declared_region *declared; /* of a call or a region */
    const struct convert_site *site;        /* or NULL */
    bool is_site_foreign; /* it lies in a template or in CUDA, so only the stack tells the program's line */
    const struct unwound_places *unwound;
    const struct resolved_stack *stack; /* for the start of its innermost function */
    uint32_t record_type;               /* of the adapter's record that comes first, or 0 */
    uint64_t record_field;
};

/* From a JOURNAL_BIND_* record, whose first field is the slot. */
struct binding binding_read(struct process *process, const struct journal_record *record);
/* A call's binding with the site that its stack gives, which may be NULL. */
struct binding binding_in_stack(struct process *process, struct binding binding, const struct resolved_stack *stack);
#endif
