#include "convert/bindings.h"

#include "convert/definitions.h"

/* A compiler links helpers into the program, such as __muldc3. They have reserved names and no debug information. */
static enum region_origin origin_of(const struct symbol_module *module, const struct symbol_function *function)
{
    bool is_helper = !*function->file && strncmp(function->name, "__", 2) == 0;
    return is_helper || module_is_system_library(module) ? ORIGIN_SYSTEM_LIBRARY : ORIGIN_PROGRAM;
}

static const struct region *function_region(struct process *process, struct symbol_module *module, uint64_t offset,
                                            OTF2_Paradigm paradigm)
{
    const struct symbol_function *function = module_function(module, offset);
    if (function->is_hidden)
        return NULL;
    return process_region(process, &(struct convert_region){
                                       function->name, function->symbol, function->file, function->line, function->line,
                                       paradigm, OTF2_REGION_ROLE_FUNCTION, .origin = origin_of(module, function)});
}

static const struct region *region_named_by_site(struct process *process, struct convert_region description,
                                                 const struct convert_site *site)
{
    char *name = site->line ? xformat("%s @%s:%u", description.name, basename(site->file), site->line)
                            : xformat("%s @%s", description.name, site->file);
    description.name = description.canonical_name = name;
    description.file = site->file;
    description.line = description.last_line = site->line;
    const struct region *region = process_region(process, &description);
    free(name);
    return region;
}

static const struct convert_site *site_at(struct process *process, uint64_t module, uint64_t offset)
{
    if (module == JOURNAL_SCRIPT_MODULE)
        return &process_declared_region(process, offset)->source;
    return offset ? module_site(process_module(process, module), offset) : NULL;
}

/* Of declared regions, a filter applies only to annotated ones and to the functions of scripts. */
static bool is_filtered(const struct process *process, const struct convert_region *region)
{
    return (region->paradigm == OTF2_PARADIGM_USER || region->paradigm == OTF2_PARADIGM_COMPILER) &&
           filter_excludes(process->conversion->symbols.filter,
                           &(struct filter_subject){region->name, region->name, region->name, region->file},
                           process->conversion->symbols.matched_rules.items);
}

static struct binding bind_declared(struct process *process, enum binding_kind kind, const uint64_t *fields)
{
    struct binding binding = {.kind = kind, .declared = process_declared_region(process, fields[1])};
    if (is_filtered(process, &binding.declared->description))
        return (struct binding){.kind = kind == BOUND_CALL ? BOUND_CALL : BOUND_IGNORED};
    const struct convert_site *site = site_at(process, fields[2], fields[3]);
    if (site && (binding.declared->flags & JOURNAL_NAMED_BY_SITE)) {
        binding.region = region_named_by_site(process, binding.declared->description, site);
        return binding;
    }
    binding.region = process_region(process, &binding.declared->description);
    /* A region with lines of its own is one node wherever it begins; its site only served the unwinding. */
    if (site && !binding.region->description.line) {
        binding.site = site;
        binding.site_id = define_site(process, site);
    }
    return binding;
}

static struct binding bind_stack(struct process *process, enum binding_kind kind, const struct journal_record *record)
{
    size_t count = record->blob_size / sizeof(struct journal_frame);
    struct resolved_stack *stack = xcalloc(1, sizeof *stack + count * sizeof *stack->regions);
    stack->is_whole = record->fields[1];
    bool is_in_program = false; /* the C library counts only where the program called it */
    for (size_t i = count; i--;) {
        struct journal_frame frame;
        memcpy(&frame, record->blob + i * sizeof frame, sizeof frame);
        struct symbol_module *module = process_module(process, frame.module);
        if (module_role(module) != MODULE_SYSTEM)
            is_in_program = module_role(module) == MODULE_PROGRAM;
        const struct region *region =
            is_in_program ? function_region(process, module, frame.offset, OTF2_PARADIGM_SAMPLING) : NULL;
        if (region)
            stack->regions[stack->depth++] = region;
    }
    uint32_t number = intern(&process->stacks, stack, sizeof *stack + stack->depth * sizeof *stack->regions);
    free(stack);
    return (struct binding){.kind = kind, .stack = intern_at(&process->stacks, number), .walked_frames = count};
}

static struct binding bind_record(struct process *process, const uint64_t *fields)
{
    struct binding binding =
        fields[1] ? bind_declared(process, BOUND_CALL, fields) : (struct binding){.kind = BOUND_IGNORED};
    binding.record_type = fields[4] >= JOURNAL_FIRST_MPI && fields[4] <= UINT8_MAX ? (uint32_t)fields[4] : 0;
    binding.record_field = fields[5];
    return binding;
}

struct binding binding_read(struct process *process, const struct journal_record *record)
{
    const uint64_t *fields = record->fields;
    switch (record->type) {
    case JOURNAL_BIND_FUNCTION:
        return (struct binding){
            .kind = BOUND_FUNCTION,
            .region = function_region(process, process_module(process, fields[1]), fields[2], OTF2_PARADIGM_COMPILER)};
    case JOURNAL_BIND_CALL:
        return bind_declared(process, BOUND_CALL, fields);
    case JOURNAL_BIND_REGION:
        return bind_declared(process, BOUND_REGION, fields);
    case JOURNAL_BIND_RECORD:
        return bind_record(process, fields);
    default:
        return bind_stack(process, record->type == JOURNAL_BIND_STACK ? BOUND_STACK : BOUND_SAMPLE, record);
    }
}
