#include "convert/bindings.h"

#include "convert/binary.h"
#include "convert/definitions.h"

/* The innermost function around a call that the user wrote, or NULL. */
static const char *function_around(struct process *process, uint64_t number, uint64_t return_offset)
{
    struct symbol_module *module = process_module(process, number);
    const struct symbol_place *place = module_place(module, return_offset - 1);
    for (size_t i = place->count; i--;)
        if (!place->inlined[i]->is_hidden)
            return place->inlined[i]->name;
    const struct symbol_function *function = module_function(module, return_offset - 1);
    return function->is_unnamed || !*function->name || *function->name == '.' ? NULL : function->name;
}

static const struct region *region_named_by_site(struct process *process, struct convert_region description,
                                                 const struct convert_site *site, const char *function)
{
    char *name = site->line ? xformat("%s @%s:%u", description.name, basename(site->file), site->line)
                            : xformat("%s @%s", description.name, site->file);
    char *canonical = function ? xformat("%s" REGION_IN_FUNCTION "%s", name, function) : xstrdup(name);
    description.name = name;
    description.canonical_name = canonical;
    description.file = site->file;
    description.line = description.last_line = site->line;
    const struct region *region = process_region(process, &description);
    free(name);
    free(canonical);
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
        const struct convert_region *construct = &binding.declared->description;
        bool holds_code = binding.declared->flags & JOURNAL_RUNS_PROGRAM && fields[2] != JOURNAL_SCRIPT_MODULE;
        binding.region = region_named_by_site(process, *construct, site,
                                              holds_code ? function_around(process, fields[2], fields[3]) : NULL);
        return binding;
    }
    binding.region = process_region(process, &binding.declared->description);
    const struct convert_region *own = &binding.region->description;
    if (site && fields[2] != JOURNAL_SCRIPT_MODULE && (own->kind == REGION_CUDA || !strcmp(own->file, "NVTX"))) {
        const struct resolved_stack *around = stacks_at_site(process, fields[2], fields[3]);
        binding.is_site_foreign = around->is_in_cuda;
        site = around->is_in_cuda ? around->line : site;
    }
    binding.is_site_foreign |= site && binary_is_library_header(site->file);
    /* A region with lines of its own is one node wherever it begins; its site only served the unwinding. */
    if (site && !own->line) {
        binding.site = site;
        binding.site_id = define_site(process, site);
    }
    return binding;
}

static struct binding bind_stack(struct process *process, enum binding_kind kind, const struct journal_record *record)
{
    const struct unwound_places *unwound = stacks_read(process, record);
    return (struct binding){.kind = kind, .unwound = unwound, .stack = stacks_resolve(process, unwound, 0)};
}

static struct binding bind_function(struct process *process, const uint64_t *fields)
{
    struct symbol_module *module = process_module(process, fields[1]);
    return (struct binding){
        .kind = BOUND_FUNCTION,
        .region = function_region(process, module, module_function(module, fields[2]), OTF2_PARADIGM_COMPILER)};
}

static struct binding bind_record(struct process *process, const uint64_t *fields)
{
    struct binding binding =
        fields[1] ? bind_declared(process, BOUND_CALL, fields) : (struct binding){.kind = BOUND_IGNORED};
    binding.record_type = fields[4] >= JOURNAL_FIRST_MPI && fields[4] <= UINT8_MAX ? (uint32_t)fields[4] : 0;
    binding.record_field = fields[5];
    return binding;
}

struct binding binding_in_stack(struct process *process, struct binding binding, const struct resolved_stack *stack)
{
    if (binding.is_site_foreign && stack && stack->line) {
        binding.site = stack->line;
        binding.site_id = define_site(process, stack->line);
    }
    return binding;
}

struct binding binding_read(struct process *process, const struct journal_record *record)
{
    const uint64_t *fields = record->fields;
    switch (record->type) {
    case JOURNAL_BIND_FUNCTION:
        return bind_function(process, fields);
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
