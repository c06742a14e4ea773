/* stacks.h - turns an unwound stack into the functions that a user expects to see: with those that the compiler has
 * inlined, and without those of runtimes or the inner workings of the C library. Equal results have the same address,
 * and live as long as the process. */
#ifndef CONVERT_STACKS_H
#define CONVERT_STACKS_H
#include "convert/symbols.h"

struct process;

/* A stack as a JOURNAL_BIND_STACK or JOURNAL_BIND_SAMPLE record gives it. */
struct unwound_places {
    bool is_whole;  /* else the unwinder gave up on the way */
    bool is_exact;  /* else only the functions are known */
    bool is_sample; /* else it is that of a recorded call */
    uint8_t flags;  /* journal_stack_flag */
    uint32_t count;
    struct journal_place places[]; /* innermost first */
};

struct resolved_stack {
    bool is_whole;
    bool is_in_openmp;               /* the innermost function has called OpenMP's runtime, which is at work */
    bool is_unnamed;                 /* the innermost function is known only by its address */
    bool is_in_cuda;                 /* the innermost function has called CUDA's runtime or driver */
    uint8_t recording_percent;       /* of a sample's time there */
    uint32_t outside_construct;      /* how many of the functions lie outside the innermost OpenMP construct */
    const struct convert_site *line; /* the innermost of the program's own code; or NULL */
    struct symbol_module *module;    /* whose code runs; or NULL */
    size_t depth;
    const struct region *regions[]; /* outermost first */
};

/* Zeroed, it is empty. */
struct stacks {
    struct intern unwound, resolved;
    struct map by_instruction;
};

const struct unwound_places *stacks_read(struct process *process, const struct journal_record *record);
/* `into` is the distance of the instruction from the innermost place. */
const struct resolved_stack *stacks_resolve(struct process *process, const struct unwound_places *unwound,
                                            uint32_t into);
/* As far as a call's return address tells, without the frames around it. */
const struct resolved_stack *stacks_at_site(struct process *process, uint64_t module, uint64_t return_offset);
void stacks_free(struct stacks *stacks);

/* The region of a function, or NULL for a hidden one. */
const struct region *function_region(struct process *process, const struct symbol_module *module,
                                     const struct symbol_function *function, OTF2_Paradigm paradigm);
#endif
