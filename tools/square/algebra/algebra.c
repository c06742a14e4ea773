#include "tools/square/algebra/algebra.h"
#include "common/intern.h"
#include "cube_writer/source.h"
#include "tools/square/listing/tables.h"

/* How one input maps into the result. */
struct operand {
    struct cube *cube;
    uint32_t *targets;                /* by its call path: the result's, or CUBE_NONE */
    uint32_t *first_path, *next_path; /* the other way: lists by the result's call path */
    uint32_t *locations;
    double *row;
};

struct algebra_term {
    struct operand *operand;
    uint32_t metric;
    double weight;
};

struct combination {
    enum cube_type type;
    size_t count;
    struct algebra_term terms[];
};

/* Each table numbers the keys of one dimension as the result numbers its entries. */
struct builder {
    const struct algebra *algebra;
    struct cube *result;
    struct intern regions, paths, processes, locations, files;
    uint32_t top; /* the parent of the inputs' roots: CUBE_NONE, or a root that was made for them */
    bool pruned;
};

static bool is_new(struct intern *table, const void *key, size_t size, uint32_t *id)
{
    size_t count = table->entries.count;
    *id = intern(table, key, size);
    return *id == count;
}

static uint32_t map_region(struct builder *builder, const struct cube_region *region)
{
    char *key = xformat("%s\n%s", region->name, builder->algebra->operation == ALGEBRA_DIFF ? "" : region->file);
    uint32_t id;
    if (is_new(&builder->regions, key, strlen(key), &id))
        cube_add_region(builder->result, region);
    free(key);
    return id;
}

static uint32_t map_path(struct builder *builder, uint32_t parent, const struct cube *input, uint32_t path)
{
    const struct cube_path *entry = &input->paths[path];
    bool has_site = builder->algebra->operation != ALGEBRA_DIFF && parent != CUBE_NONE;
    const char *file = has_site ? entry->file : "";
    uint32_t key[] = {parent, map_region(builder, &input->regions[entry->region]), intern_text(&builder->files, file),
                      has_site ? entry->line : 0},
             id;
    if (is_new(&builder->paths, key, sizeof key, &id))
        cube_add_path(builder->result, parent, key[1], file, (int)key[3]);
    return id;
}

/* Two builds of a program may differ in the name of the executable, which is the root. */
static bool is_program_root(const struct cube *cube)
{
    return cube->path_count && cube->paths[0].links.next_sibling == CUBE_NONE &&
           cube->regions[cube->paths[0].region].properties.role == OTF2_REGION_ROLE_ARTIFICIAL;
}

static void map_paths(struct builder *builder, struct operand *operand)
{
    const struct algebra *algebra = builder->algebra;
    const struct cube *input = operand->cube;
    bool *folded = xcalloc(input->path_count, sizeof *folded);
    operand->targets = cube_allocate(builder->result, input->path_count, sizeof(uint32_t));
    for (uint32_t path = 0; path < input->path_count; path++) {
        const struct cube_region *region = &input->regions[input->paths[path].region];
        uint32_t parent = input->paths[path].links.parent,
                 above = parent == CUBE_NONE ? builder->top : operand->targets[parent];
        folded[path] = parent != CUBE_NONE && above != CUBE_NONE &&
                       (folded[parent] || (algebra->prune && region_matches(region, algebra->prune)));
        builder->pruned |= folded[path];
        if (folded[path] || (above == CUBE_NONE && algebra->root && !region_matches(region, algebra->root)))
            operand->targets[path] = above;
        else if (path == 0 && is_program_root(input) && is_program_root(builder->result))
            operand->targets[path] = 0;
        else
            operand->targets[path] = map_path(builder, above, input, path);
    }
    free(folded);
}

/* Hosts change from run to run, so a rank stays on the host that it has in the first input. */
static void map_locations(struct builder *builder, struct operand *operand)
{
    const struct cube *input = operand->cube;
    struct cube *result = builder->result;
    bool first = !result->node_count;
    for (uint32_t i = 0; first && i < input->node_count; i++)
        cube_add_node(result, input->nodes[i].links.parent, input->nodes[i].name, input->nodes[i].class_name);
    operand->locations = cube_allocate(result, input->location_count, sizeof(uint32_t));
    for (uint32_t i = 0; i < input->location_count; i++) {
        const struct cube_location *location = &input->locations[i];
        const struct cube_process *process = &input->processes[location->process];
        uint32_t owner;
        if (is_new(&builder->processes, &process->rank, sizeof process->rank, &owner))
            cube_add_process(result, first ? process->node : result->node_count - 1, process->name, process->rank);
        int key[] = {process->rank, location->thread, location->type};
        if (is_new(&builder->locations, key, sizeof key, &operand->locations[i]))
            cube_add_location(result, owner, location->name, location->thread, location->type);
    }
    for (uint32_t i = 0; first && result->location_count == input->location_count && i < input->topology_count; i++)
        cube_add_topology(result, &input->topologies[i]);
}

static void invert_paths(struct cube *result, struct operand *operand)
{
    operand->first_path = cube_allocate(result, result->path_count, sizeof(uint32_t));
    operand->next_path = cube_allocate(result, operand->cube->path_count, sizeof(uint32_t));
    operand->row = cube_allocate(result, operand->cube->location_count, sizeof(double));
    memset(operand->first_path, 0xff, result->path_count * sizeof(uint32_t));
    for (uint32_t path = operand->cube->path_count; path-- > 0;)
        if (operand->targets[path] != CUBE_NONE) {
            operand->next_path[path] = operand->first_path[operand->targets[path]];
            operand->first_path[operand->targets[path]] = path;
        }
}

static bool combined_row(struct cube *result, void *state, uint32_t target, double factor, double *row)
{
    const struct combination *combination = state;
    bool touched = false;
    for (const struct algebra_term *term = combination->terms; term < combination->terms + combination->count; term++) {
        const struct operand *operand = term->operand;
        for (uint32_t path = operand->first_path[target]; path != CUBE_NONE; path = operand->next_path[path]) {
            if (!cube_accumulate(operand->cube, term->metric, path, factor * term->weight, operand->row))
                continue;
            touched = true;
            for (uint32_t i = 0; i < operand->cube->location_count; i++) {
                row[operand->locations[i]] =
                    cube_combine(combination->type, row[operand->locations[i]], operand->row[i]);
                operand->row[i] = 0;
            }
        }
        struct error damage;
        if (!cube_check(operand->cube, &damage))
            cube_fail(result, "%s", damage.message);
    }
    return touched;
}

static void add_metric(struct builder *builder, struct operand *operands, size_t count, const struct cube *input,
                       uint32_t id)
{
    const struct cube_metric *metric = &input->metrics[id];
    enum algebra_operation operation = builder->algebra->operation;
    bool is_extreme = metric->type == CUBE_MINIMUM || metric->type == CUBE_MAXIMUM;
    /* Differences of extremes do not add up along any tree. */
    if (cube_find_metric(builder->result, metric->name) != CUBE_NONE || (is_extreme && operation == ALGEBRA_DIFF))
        return;
    struct combination *combination =
        cube_allocate(builder->result, 1, sizeof *combination + count * sizeof(struct algebra_term));
    combination->type = operation == ALGEBRA_MEAN && !is_extreme ? CUBE_DOUBLE : metric->type;
    for (size_t i = 0; i < count; i++) {
        uint32_t own = cube_find_metric(operands[i].cube, metric->name);
        double weight = operation == ALGEBRA_MEAN && !is_extreme ? 1.0 / count
                        : operation == ALGEBRA_DIFF && i         ? -1
                                                                 : 1;
        if (own == CUBE_NONE || operands[i].cube->metrics[own].hidden)
            continue;
        if (!cube_metric_is_empty(operands[i].cube, own))
            combination->terms[combination->count++] = (struct algebra_term){&operands[i], own, weight};
        if (operation == ALGEBRA_MERGE)
            break;
    }
    struct cube_metric_definition definition = {
        .name = metric->name,
        .parent = metric->links.parent == CUBE_NONE ? NULL : input->metrics[metric->links.parent].name,
        .title = metric->title,
        .description = metric->description,
        .unit = metric->unit,
        .type = combination->type,
    };
    uint32_t added = cube_add_metric(builder->result, &definition);
    if (added != CUBE_NONE && combination->count)
        cube_set_source(builder->result, added, combined_row, combination);
}

static void free_tables(struct builder *builder)
{
    struct intern *tables[] = {&builder->regions, &builder->paths, &builder->processes, &builder->locations,
                               &builder->files};
    for (size_t i = 0; i < LENGTH(tables); i++)
        intern_free(tables[i]);
}

struct cube *algebra_match_paths(struct cube *const *inputs, size_t count, uint32_t **targets)
{
    struct builder builder = {.algebra = &(struct algebra){.operation = ALGEBRA_DIFF}, .result = cube_create()};
    /* Some tools begin at main, and others at the executable. */
    uint32_t program = map_region(&builder, &(struct cube_region){.name = "", .role = "artificial"});
    builder.top = cube_add_path(builder.result, CUBE_NONE, program, "", 0);
    intern_text(&builder.paths, ""); /* takes its number */
    for (size_t i = 0; i < count; i++) {
        struct operand operand = {.cube = inputs[i]};
        map_paths(&builder, &operand);
        targets[i] = operand.targets;
    }
    free_tables(&builder);
    return builder.result;
}

struct cube *algebra_apply(const struct algebra *algebra, struct cube *const *inputs, size_t count, struct error *err)
{
    struct builder builder = {.algebra = algebra, .result = cube_create(), .top = CUBE_NONE};
    struct operand *operands = cube_allocate(builder.result, count, sizeof *operands);
    for (size_t i = 0; i < count; i++) {
        operands[i].cube = inputs[i];
        map_paths(&builder, &operands[i]);
        map_locations(&builder, &operands[i]);
    }
    for (size_t i = 0; i < count; i++) {
        invert_paths(builder.result, &operands[i]);
        for (uint32_t id = next_metric(inputs[i], CUBE_NONE); id != CUBE_NONE; id = next_metric(inputs[i], id))
            add_metric(&builder, operands, count, inputs[i], id);
    }
    free_tables(&builder);

    if (builder.result->path_count && (!algebra->prune || builder.pruned))
        return builder.result;
    error_set(err, "the report has no region '%s' to cut at",
              say("%s", builder.result->path_count ? algebra->prune : algebra->root));
    cube_free(builder.result);
    return NULL;
}
