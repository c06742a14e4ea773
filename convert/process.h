/* process.h - one measured process while it is converted: the binaries, regions and command that its own journal
 * defines, and what its threads have in common.
 *
 * Regions and stacks are interned. They belong to the process, live until process_close, and equal ones have the
 * same address. */
#ifndef CONVERT_PROCESS_H
#define CONVERT_PROCESS_H
#include "convert/conversion.h"
#include "convert/cost.h"
#include "convert/hot_lines.h"
#include "convert/shares.h"
#include "convert/workers.h"

/* A region of the trace. */
struct region {
    struct convert_region description;
    OTF2_RegionRef id;
};

/* A region as an adapter described it in a JOURNAL_REGION record. */
struct declared_region {
    struct convert_region description;
    unsigned flags;             /* journal_region_flag */
    struct convert_site source; /* its file and line */
};

struct process {
    struct convert_process public; /* first, so that a module's pointer can be cast back */
    struct conversion *conversion;
    const struct process_entry *entry;
    ARRAY(struct symbol_module *) modules; /* the loaded binaries, by their number in the journal */
    struct map used_modules;               /* by address */
    struct intern region_records;
    ARRAY(struct declared_region *) declared; /* by the number in region_records */
    struct map declared_by_number;
    ARRAY(struct region *) regions; /* by id */
    byte_array module_uses;         /* by number: a journal_module_use, or 0 */
    struct stacks stacks;
    struct hot_lines hot_lines;
    struct sample_credits guesses;          /* of the POSIX threads so far */
    struct map local_ids[OTF2_MAPPING_MAX]; /* by the number in conversion->definitions; plus 1 */
    id_array *shared_ids;                   /* the reverse, by kind; the conversion keeps them */
    struct intern warnings;
    string_array command;
    struct process_cost cost;
    struct workers workers;
    /* For completeness.h */
    uint32_t opened_threads;
    uint64_t opened_bytes;
    struct error open_error; /* of the latest journal that could not be opened */
    bool lacks_events;
};

/* Reads the process's definitions, and begins and ends the modules' part in it. */
void process_open(struct process *process, struct conversion *conversion, const struct process_entry *entry);
void process_close(struct process *process);

/* Defines the region if it is new. */
const struct region *process_region(struct process *process, const struct convert_region *description);
/* For a number that the journal does not define, these two give one named "unknown". */
const struct declared_region *process_declared_region(struct process *process, uint64_t number);
struct symbol_module *process_module(struct process *process, uint64_t number);

/* When a thread ended that still had something open at its last record, at `time`. */
uint64_t process_end_of_thread(const struct process *process, uint32_t thread, uint64_t time);
#endif
