/* conversion.h - the state of a conversion on one rank of scout, and of the process that it is reading. */
#ifndef CONVERT_CONVERSION_H
#define CONVERT_CONVERSION_H
#include "convert/census.h"
#include "convert/symbols.h"

/* Mail is for rank 0. A module's notes have the module's id as their tag, and definitions MAIL_DEFINITION + kind. */
enum mail_tag {
    MAIL_LOCATION = CONVERT_MODULES,
    MAIL_COMMAND,
    MAIL_WARNING,
    MAIL_THROTTLED,
    MAIL_OVERHEAD,
    MAIL_LACKS_EVENTS,
    MAIL_LACKS_NAMES, /* the binary's path */
    MAIL_FILTER_USE,  /* a byte for each of the filter's patterns: whether it matched */
    MAIL_DEFINITION
};

struct throttled_mail {
    uint64_t time, line;
    char texts[]; /* name, zero byte, file */
};

struct mail {
    uint32_t tag, rank;
    int sender; /* the rank of scout */
    const void *bytes;
    size_t size;
};

typedef ARRAY(uint32_t) id_array;

struct conversion {
    const struct communicator *world;
    const char *experiment;
    struct census census;
    struct symbols symbols;
    struct intern definitions[OTF2_MAPPING_MAX]; /* of all this rank's processes */
    id_array (*shared_ids)[OTF2_MAPPING_MAX];    /* for each of census.own */
    byte_array outbox;
    bool has_failed; /* on this rank, which need not read on */
    /* On rank 0 */
    byte_array *inboxes;
    ARRAY(struct mail) mail; /* after mail_deliver: by the measured process's rank, then in the order posted */
    json_t *run;             /* becomes run.json */
};

/* mail.c */
void mail_post(struct conversion *conversion, uint32_t tag, uint32_t rank, const void *bytes, size_t size);
void mail_deliver(struct conversion *conversion); /* collective; once */

/* coverage.c: on rank 0, what the mail says that the result lacks. */
void coverage_describe(const struct conversion *conversion, json_t *run); /* adds "coverage" and "missing" */
char *coverage_as_property(const struct conversion *conversion); /* NULL if no events lack; the caller frees it */

/* Each writes its result into `directory`, calling mail_deliver on the way. Collective; all return the same answer. */
bool archive_convert(struct conversion *conversion, const char *directory, struct error *err);
bool summary_convert(struct conversion *conversion, const char *directory, struct error *err);

/* facts.c: on rank 0, adds what the census and the mail say to conversion->run. */
void facts_describe(struct conversion *conversion);

/* The modules, by id. The core has none. */
extern const struct convert_module *const convert_modules[CONVERT_MODULES];

#define EACH_MODULE(hook, ...)                                          \
    for (int module_ = 0; module_ < CONVERT_MODULES; module_++)         \
        if (convert_modules[module_] && convert_modules[module_]->hook) \
    convert_modules[module_]->hook(__VA_ARGS__)

static inline enum convert_module_id module_of_type(unsigned type)
{
    return type < JOURNAL_FIRST_MPI       ? CONVERT_CORE
           : type < JOURNAL_FIRST_THREADS ? CONVERT_MPI
           : type < JOURNAL_FIRST_EXTRAS  ? CONVERT_THREADS
                                          : CONVERT_EXTRAS;
}

/* process.c. Regions and stacks belong to their process, and equal ones have the same address. */

struct region {
    struct convert_region description;
    OTF2_RegionRef id;
};

/* A region as an adapter described it. */
struct declared_region {
    struct convert_region description;
    unsigned flags;
    struct convert_site place; /* its file and line */
};

struct stack {
    bool is_whole;
    size_t depth;
    const struct region *regions[]; /* outermost first */
};

struct process {
    struct convert_process public;
    struct conversion *conversion;
    const struct census_entry *entry;
    ARRAY(struct symbol_module *) modules;
    struct map used_modules; /* by address */
    struct intern region_records;
    ARRAY(struct declared_region *) declared; /* by the number in region_records */
    struct map declared_by_number;
    ARRAY(struct region *) regions; /* by id */
    struct intern stacks;
    struct map local_ids[OTF2_MAPPING_MAX]; /* by the number in conversion->definitions; plus 1 */
    id_array *shared_ids;                   /* the reverse, by kind; the conversion keeps them */
    struct intern warnings;
    string_array command;
    uint64_t overhead_ns;
    uint32_t opened_threads;
    uint64_t opened_bytes;
    struct error absence; /* of the latest journal that could not be opened */
    bool lacks_events;
};

/* Reads the process's definitions, and begins and ends the modules' part in it. */
void process_open(struct process *process, struct conversion *conversion, const struct census_entry *entry);
void process_close(struct process *process);

const struct region *process_region(struct process *process, const struct convert_region *description);
const struct declared_region *process_declared_region(struct process *process, uint64_t number);
struct symbol_module *process_module(struct process *process, uint64_t number);

/* completeness.c */

/* Opens a thread's journal, and counts it towards what the process says that it wrote. */
struct stream;
bool process_open_thread(struct process *process, uint32_t thread, struct stream *stream);
/* Warns, and marks the rank as incomplete, which keeps the journals. */
void process_lacks_events(struct process *process, const char *format, ...) __attribute__((format(printf, 2, 3)));
void process_check_threads(struct process *process); /* once all have been opened */

/* bindings.c: what a slot means. */

enum binding_kind {
    BOUND_TO_NOTHING,
    BOUND_FUNCTION,
    BOUND_CALL,
    BOUND_REGION,
    BOUND_STACK,
    BOUND_SAMPLE,
    BOUND_IGNORED
};

struct binding {
    enum binding_kind kind;
    OTF2_SourceCodeLocationRef site_id;
    const struct region *region;            /* NULL for a hidden function */
    const struct declared_region *declared; /* of a call or a region */
    const struct convert_site *site;        /* or NULL */
    const struct stack *stack;
    uint32_t walked_frames; /* of a stack, with the hidden ones */
    uint32_t record_type;   /* of the adapter's record that comes first, or 0 */
    uint64_t record_field;
};

/* From a JOURNAL_BIND_* record, whose first field is the slot. */
struct binding binding_read(struct process *process, const struct journal_record *record);

/* definitions.c: the identities of the core's own kinds. */
OTF2_RegionRef define_region(struct process *process, const struct convert_region *description);
struct convert_region region_of_identity(const void *identity); /* its texts lie in the identity */
OTF2_SourceCodeLocationRef define_site(struct process *process, const struct convert_site *site);
OTF2_StringRef define_string(struct process *process, const char *text);
void write_core_definition(struct convert_root *root, OTF2_MappingType kind, uint32_t id, const void *identity);
#endif
