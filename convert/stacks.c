#include "convert/stacks.h"

#include "convert/cuda_code.h"
#include "convert/process.h"

/* A compiler links helpers into the program, such as __muldc3. They have reserved names and no debug information. */
static enum region_origin origin_of(const struct symbol_module *module, const struct symbol_function *function,
                                    OTF2_Paradigm paradigm)
{
    bool is_helper = !*function->file && strncmp(function->name, "__", 2) == 0;
    if (is_helper || module_is_system_library(module))
        return ORIGIN_SYSTEM_LIBRARY;
    return paradigm == OTF2_PARADIGM_SAMPLING && strstr(basename(module_path(module)), ".so") ? ORIGIN_LIBRARY
                                                                                              : ORIGIN_PROGRAM;
}

const struct region *function_region(struct process *process, const struct symbol_module *module,
                                     const struct symbol_function *function, OTF2_Paradigm paradigm)
{
    if (function->is_hidden)
        return NULL;
    return process_region(process,
                          &(struct convert_region){function->name, function->symbol, function->file, function->line,
                                                   function->line, paradigm, OTF2_REGION_ROLE_FUNCTION,
                                                   .origin = origin_of(module, function, paradigm)});
}

const struct unwound_places *stacks_read(struct process *process, const struct journal_record *record)
{
    bool is_exact = record->count > 2;
    size_t size = is_exact ? sizeof(struct journal_place) : sizeof(struct journal_frame);
    size_t count = record->blob_size / size,
           bytes = sizeof(struct unwound_places) + count * sizeof(struct journal_place);
    struct unwound_places *unwound = xcalloc(1, bytes);
    *unwound = (struct unwound_places){record->fields[1], is_exact, record->type == JOURNAL_BIND_SAMPLE,
                                       is_exact ? (uint8_t)record->fields[2] : 0, (uint32_t)count};
    for (size_t i = 0; i < count; i++)
        memcpy(&unwound->places[i], record->blob + i * size, size);
    uint32_t number = intern(&process->stacks.unwound, unwound, bytes);
    free(unwound);
    return intern_at(&process->stacks.unwound, number);
}

struct called_function {
    const char *symbol;
    const struct convert_site *call;
    size_t depth; /* of the regions before it */
};

/* A stack on its way from the outermost frame inwards. */
struct stack_builder {
    struct process *process;
    struct resolved_stack *stack; /* without its regions */
    ARRAY(const struct region *) regions;
    const char *wrapper;   /* the latest frame's function, if it is the recorder's */
    size_t before_inlined; /* how many of them there were before those inlined into the latest frame */
    enum { IN_STARTUP, IN_PROGRAM, IN_SYSTEM_LIBRARY, IN_RUNTIME, IN_OPENMP, IN_CUDA } caller;
    struct called_function latest; /* of the program's, shown or not */
};

static void add_function(struct stack_builder *builder, const struct symbol_module *module,
                         const struct symbol_function *function, OTF2_Paradigm paradigm)
{
    const struct region *region = function_region(builder->process, module, function, paradigm);
    if (!region)
        return;
    array_push(&builder->regions, region);
    builder->stack->is_unnamed = function->is_unnamed;
}

/* In a template of the language's, the line to change stays the one that uses it. */
static void set_line(struct stack_builder *builder, const struct convert_site *line)
{
    if (line && !binary_is_library_header(line->file))
        builder->stack->line = line;
}

/* The function is called from the stack's line. If it is CUDA's, the stack ends at the program's call or launch. */
static bool enters_cuda(struct stack_builder *builder, const struct symbol_function *function)
{
    if (!function->is_cuda) {
        builder->latest = (struct called_function){function->symbol, builder->stack->line, builder->regions.count};
        return false;
    }
    if (builder->latest.symbol && cuda_is_stub_of(function->name, builder->latest.symbol)) {
        builder->regions.count = builder->latest.depth;
        builder->stack->line = builder->latest.call;
    }
    builder->latest.symbol = NULL;
    builder->caller = IN_CUDA;
    return true;
}

/* Who reads the clock in a loop spends that time itself. */
static bool reads_clock(const struct symbol_function *function)
{
    return strstr(function->name, "clock_gettime") || strstr(function->name, "gettimeofday") ||
           !strncmp(function->name, "omp_get_wtime", strlen("omp_get_wtime"));
}

/* The recorder calls the C library for itself too. */
static bool is_wrapper_of(const char *wrapper, const struct symbol_function *function)
{
    return strstr(function->name, wrapper + (strncmp(wrapper, "own_", strlen("own_")) ? 0 : strlen("own_")));
}

static unsigned use_of(const struct process *process, unsigned module)
{
    return module < process->module_uses.count ? process->module_uses.items[module] : 0;
}

static void add_program_frame(struct stack_builder *builder, struct symbol_module *module, struct journal_place at,
                              const struct unwound_places *unwound, bool is_open)
{
    /* A function that has hooks is the same region when a sample finds it, as after throttling. */
    OTF2_Paradigm paradigm = use_of(builder->process, at.function.module) == JOURNAL_MODULE_HOOKED
                                 ? OTF2_PARADIGM_COMPILER
                                 : OTF2_PARADIGM_SAMPLING;
    const struct symbol_function *function = module_function(module, at.function.offset);
    if (enters_cuda(builder, function))
        return;
    if (function->is_outlined || builder->caller == IN_OPENMP)
        builder->stack->outside_construct = (uint32_t)builder->regions.count;
    if (paradigm == OTF2_PARADIGM_COMPILER && builder->caller == IN_PROGRAM && !function->is_hidden)
        builder->regions.count =
            builder->before_inlined; /* its hooks know nothing of what is inlined around its call */
    /* As if it were inlined. But one with hooks has its own visits, and stacks end there. */
    bool counts_for_caller =
        paradigm == OTF2_PARADIGM_SAMPLING && builder->stack->line && binary_is_library_header(function->file);
    if (!is_open && !counts_for_caller)
        add_function(builder, module, function, paradigm);
    builder->before_inlined = builder->regions.count;
    const struct symbol_place *place = unwound->is_exact && !(unwound->flags & JOURNAL_STARTS_THREAD)
                                           ? module_place(module, at.function.offset + at.into)
                                           : NULL;
    for (size_t i = 0; place && i < place->count; i++) {
        set_line(builder, place->inlined[i]->call);
        if (enters_cuda(builder, place->inlined[i]))
            return;
        add_function(builder, module, place->inlined[i], paradigm);
    }
    if (counts_for_caller)
        set_line(builder, place ? place->line : NULL);
    else if (!function->is_hidden || !function->is_unnamed) /* a stub of the linker's is part of the call */
        builder->stack->line = place ? place->line : NULL;
    builder->caller = IN_PROGRAM;
}

static void add_frame(struct stack_builder *builder, struct journal_place at, const struct unwound_places *unwound,
                      bool is_open)
{
    struct process *process = builder->process;
    if (at.function.module == JOURNAL_SCRIPT_FRAME) {
        builder->stack->line = &process_declared_region(process, at.function.offset)->source;
        return;
    }
    struct symbol_module *module = process_module(process, at.function.module);
    enum module_role role = module_role(module);
    const char *wrapper = builder->wrapper;
    builder->wrapper = role == MODULE_RECORDER ? module_function(module, at.function.offset)->name : NULL;
    if (role == MODULE_RECORDER)
        return;
    if (role == MODULE_OPENMP) {
        if (builder->caller != IN_OPENMP && builder->caller != IN_STARTUP)
            builder->caller = reads_clock(module_function(module, at.function.offset)) ? IN_RUNTIME : IN_OPENMP;
    } else if ((role == MODULE_CUDA && builder->caller != IN_RUNTIME) ||
               (builder->caller == IN_CUDA && role != MODULE_PROGRAM)) {
        builder->caller = IN_CUDA;
    } else if (role == MODULE_RUNTIME || role == MODULE_CUDA ||
               use_of(process, at.function.module) == JOURNAL_MODULE_INTERPRETER) {
        builder->caller = builder->caller == IN_OPENMP ? IN_OPENMP : IN_RUNTIME;
    } else if (!module_is_system_library(module)) {
        add_program_frame(builder, module, at, unwound, is_open);
    } else if (builder->caller == IN_PROGRAM) { /* only the function that the program called says something */
        const struct symbol_function *function = module_function(module, at.function.offset);
        bool is_shown = !reads_clock(function) && (!wrapper || is_wrapper_of(wrapper, function));
        if (is_shown) {
            add_function(builder, module, function, OTF2_PARADIGM_SAMPLING);
            builder->stack->module = module;
        }
        builder->caller = is_shown ? IN_SYSTEM_LIBRARY : IN_RUNTIME;
    }
    if (builder->caller == IN_PROGRAM || role == MODULE_OPENMP ||
        use_of(process, at.function.module) == JOURNAL_MODULE_INTERPRETER)
        builder->stack->module = module;
}

static const struct resolved_stack *resolve(struct process *process, const struct unwound_places *unwound,
                                            uint32_t into)
{
    struct stack_builder builder = {.process = process, .stack = xcalloc(1, sizeof *builder.stack)};
    size_t native = unwound->count;
    native -= native && unwound->places[native - 1].function.module == JOURNAL_SCRIPT_FRAME;
    for (size_t i = unwound->count; i--;) {
        struct journal_place at = unwound->places[i];
        at.into += i ? 0 : into;
        add_frame(&builder, at, unwound, unwound->flags & JOURNAL_ENDS_HOOKED && i + 1 == native);
    }
    if (builder.caller == IN_OPENMP) { /* a compiler gives its own calls the place of whatever code precedes them */
        builder.regions.count = builder.before_inlined;
        builder.stack->line = NULL;
    }
    if (builder.caller == IN_CUDA && unwound->is_sample) { /* its start, and calls that are not recorded */
        static const struct convert_region runtime = {"CUDA runtime", "CUDA runtime", "CUDA",
                                                      .paradigm = OTF2_PARADIGM_CUDA, .role = OTF2_REGION_ROLE_WRAPPER};
        array_push(&builder.regions, process_region(process, &runtime));
        builder.stack->line = NULL;
        builder.stack->module = NULL;
    }
    size_t bytes = sizeof *builder.stack + builder.regions.count * sizeof *builder.regions.items;
    struct resolved_stack *stack = xrealloc(builder.stack, bytes, 1);
    stack->is_whole = unwound->is_whole;
    stack->is_in_openmp = builder.caller == IN_OPENMP;
    stack->is_in_cuda = builder.caller == IN_CUDA;
    if (!native && unwound->is_sample && unwound->is_whole) /* unwinding has stopped at once, at the evaluator */
        stack->recording_percent = (uint8_t)(process->public.head->evaluator_percent % 101);
    ARRAY_EACH (region, &builder.regions)
        stack->regions[stack->depth++] = *region;
    uint32_t number = intern(&process->stacks.resolved, stack, bytes);
    free(stack);
    array_free(&builder.regions);
    return intern_at(&process->stacks.resolved, number);
}

const struct resolved_stack *stacks_resolve(struct process *process, const struct unwound_places *unwound,
                                            uint32_t into)
{
    uint64_t *known = map_at(&process->stacks.by_instruction, hash_add(hash_add(0, (uintptr_t)unwound), into));
    if (!*known)
        *known = (uintptr_t)resolve(process, unwound, into);
    return (const struct resolved_stack *)(uintptr_t)*known;
}

const struct resolved_stack *stacks_at_site(struct process *process, uint64_t module, uint64_t return_offset)
{
    struct journal_place place = {{return_offset - 1, (uint32_t)module}, 0};
    struct journal_record record = {JOURNAL_BIND_STACK, .count = 3, .blob = (void *)&place, .blob_size = sizeof place};
    return stacks_resolve(process, stacks_read(process, &record), 0);
}

void stacks_free(struct stacks *stacks)
{
    intern_free(&stacks->unwound);
    intern_free(&stacks->resolved);
    map_free(&stacks->by_instruction);
}
