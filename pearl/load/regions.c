/* Defines the regions: fills in what a producer has left out, and merges those that it defined more than once. */
#include "pearl/load/devices.h"
#include "pearl/load/raw_defs.h"

#include <strings.h>

/* EZTrace marks MPI calls as user functions, so where an archive marks none as MPI's, the name decides. A function that
 * a compiler instrumented is the program's own, whatever it is called. */
static bool is_mpi_call(const struct pearl_region *region, bool marks_mpi)
{
    OTF2_Paradigm paradigm = region->properties.paradigm;
    if (paradigm == OTF2_PARADIGM_MPI || strcmp(region->file, "MPI") == 0)
        return strncasecmp(region->name, "MPI_", 4) == 0;
    return !marks_mpi && paradigm != OTF2_PARADIGM_COMPILER && paradigm != OTF2_PARADIGM_SAMPLING &&
           strncmp(region->name, "MPI_", 4) == 0;
}

static void complete(struct pearl_defs *defs, struct pearl_region *region, bool marks_mpi)
{
    struct region_properties *given = &region->properties;
    if (is_mpi_call(region, marks_mpi)) {
        if (given->role == OTF2_REGION_ROLE_FUNCTION || given->role == OTF2_REGION_ROLE_UNKNOWN)
            given->role = call_named(region->name)->role;
        given->paradigm = OTF2_PARADIGM_MPI;
        region->canonical_name = region->name;
        region->file = pearl_keep_text(defs, "MPI");
        region->begin_line = region->end_line = 0;
    } else if (strncmp(region->name, "!$omp", 5) == 0 || strcmp(region->file, "OMP") == 0) {
        given->paradigm = OTF2_PARADIGM_OPENMP;
    } else if (strcmp(region->file, "PTHREAD") == 0) {
        given->paradigm = OTF2_PARADIGM_PTHREAD;
    }
}

static uint32_t add_region(struct pearl_defs *defs, struct intern *known, struct pearl_region region)
{
    struct region_properties is = region.properties = region_classify(region.name, region.file, region.properties);
    region.completes_any = region_is_mpi(is.kind) && call_named(region.name)->completes_any;
    region.device_use = region_calls_device(is.kind) ? (uint8_t)pearl_device_use_of(region.name) : 0;
    /* Equal texts have one address. */
    uint64_t identity[] = {(uintptr_t)region.name,           (uintptr_t)region.canonical_name,
                           (uintptr_t)region.file,           pearl_pair(region.begin_line, region.end_line),
                           pearl_pair(is.paradigm, is.role), is.origin};
    uint32_t index = intern(known, identity, sizeof identity);
    if (index == defs->regions.count)
        array_push(&defs->regions, region);
    return index;
}

static uint32_t add_artificial(struct pearl_defs *defs, struct intern *known, const char *name, OTF2_Paradigm paradigm)
{
    name = pearl_keep_text(defs, name);
    return add_region(defs, known,
                      (struct pearl_region){name, name, pearl_keep_text(defs, ""),
                                            .properties = {.paradigm = paradigm, .role = OTF2_REGION_ROLE_ARTIFICIAL}});
}

static uint32_t add_copy(struct pearl_defs *defs, struct intern *known, const char *name)
{
    name = pearl_keep_text(defs, name);
    return add_region(defs, known,
                      (struct pearl_region){name, name, pearl_keep_text(defs, "DEVICE_COPY"),
                                            .properties.role = OTF2_REGION_ROLE_DATA_TRANSFER});
}

static void add_copies(struct raw_defs *raw, struct intern *known)
{
    ARRAY_EACH (def, &raw->of[RAW_LOCATION])
        if (def->location.type == OTF2_LOCATION_TYPE_ACCELERATOR_STREAM) {
            raw->defs->to_device_region = add_copy(raw->defs, known, "copy to device");
            raw->defs->to_host_region = add_copy(raw->defs, known, "copy to host");
            return;
        }
}

static void resolve_sites(struct raw_defs *raw)
{
    struct pearl_defs *defs = raw->defs;
    struct intern known = {0};
    ARRAY_EACH (def, &raw->of[RAW_SITE]) {
        struct pearl_site site = {pearl_string(defs, def->name), def->site.line};
        uint64_t identity[] = {(uintptr_t)site.file, site.line};
        uint32_t index = intern(&known, identity, sizeof identity);
        if (index == defs->sites.count)
            array_push(&defs->sites, site);
        pearl_ids_set(&defs->site_ids, def->id, index);
    }
    intern_free(&known);
}

static void resolve_contexts(struct raw_defs *raw)
{
    struct pearl_defs *defs = raw->defs;
    ARRAY_EACH (def, &raw->of[RAW_CONTEXT])
        pearl_ids_set(&defs->context_ids, def->id, (uint32_t)(def - raw->of[RAW_CONTEXT].items));
    ARRAY_EACH (def, &raw->of[RAW_CONTEXT])
        array_push(&defs->contexts, (struct pearl_context){pearl_index(&defs->region_ids, def->context.region),
                                                           pearl_index(&defs->context_ids, def->context.parent)});
}

/* A program's name stands for the artificial region that has its base name. `by_name` is keyed by address. */
static void resolve_programs(struct raw_defs *raw, const struct map *by_name)
{
    struct pearl_defs *defs = raw->defs;
    ARRAY_EACH (string, &raw->string_ids) {
        const char *name = basename(pearl_string(defs, *string));
        uint32_t text = intern_find(&defs->texts, name, strlen(name));
        const uint64_t *region =
            text == INTERN_NONE ? NULL : map_find(by_name, (uintptr_t)intern_at(&defs->texts, text));
        if (region)
            pearl_ids_set(&defs->program_regions, *string, (uint32_t)*region);
    }
}

void resolve_regions(struct raw_defs *raw)
{
    struct pearl_defs *defs = raw->defs;
    struct intern known = {0};
    struct map programs = {0};
    bool marks_mpi = false;
    ARRAY_EACH (def, &raw->of[RAW_REGION])
        marks_mpi |= def->region.paradigm == OTF2_PARADIGM_MPI;
    ARRAY_EACH (def, &raw->of[RAW_REGION]) {
        struct pearl_region region = {.name = pearl_string(defs, def->name),
                                      .canonical_name = pearl_string(defs, def->region.canonical_name),
                                      .file = pearl_string(defs, def->region.file),
                                      .begin_line = def->region.begin_line,
                                      .end_line = def->region.end_line,
                                      .properties = {.paradigm = def->region.paradigm, .role = def->region.role}};
        region.properties.origin = region_origin_of(pearl_string(defs, def->region.description));
        if (pearl_index(&defs->string_ids, def->name) == PEARL_NONE) {
            defs->bad_references++;
            region.name = pearl_keep_text(defs, "(unnamed)");
        }
        complete(defs, &region, marks_mpi);
        uint32_t index = add_region(defs, &known, region);
        pearl_ids_set(&defs->region_ids, def->id, index);
        if (region.properties.role == OTF2_REGION_ROLE_ARTIFICIAL && !map_find(&programs, (uintptr_t)region.name))
            *map_at(&programs, (uintptr_t)region.name) = index;
    }
    defs->flush_region = add_artificial(defs, &known, "TRACE BUFFER FLUSH", OTF2_PARADIGM_MEASUREMENT_SYSTEM);
    defs->threads_region = add_artificial(defs, &known, "THREADS", OTF2_PARADIGM_MEASUREMENT_SYSTEM);
    defs->program_region = add_artificial(defs, &known, "PROGRAM", OTF2_PARADIGM_MEASUREMENT_SYSTEM);
    defs->off_region = add_artificial(defs, &known, "MEASUREMENT OFF", OTF2_PARADIGM_USER);
    add_copies(raw, &known);
    intern_free(&known);
    resolve_programs(raw, &programs);
    map_free(&programs);
    resolve_sites(raw);
    resolve_contexts(raw);
}
