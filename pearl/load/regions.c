/* Classifies regions, and merges those that a producer defined more than once. */
#include "pearl/load/raw_defs.h"

#include <fnmatch.h>
#include <otf2/OTF2_Definitions.h>
#include <strings.h>

/* The first entry whose pattern matches the name after "MPI_" applies. */
static const struct mpi_rule {
    const char *pattern;
    enum pearl_kind kind;
    OTF2_RegionRole role; /* for producers that give none */
} mpi_rules[] = {
    {"init?(_thread)", PEARL_MPI_INIT, OTF2_REGION_ROLE_FUNCTION},
    {"finalize", PEARL_MPI_FINALIZE, OTF2_REGION_ROLE_FUNCTION},
    {"?(s)send?(_c)", PEARL_MPI_SEND, OTF2_REGION_ROLE_POINT2POINT},
    {"wait?(any)", PEARL_MPI_WAIT_ONE, OTF2_REGION_ROLE_FUNCTION},
    {"wait@(all|some)", PEARL_MPI_WAIT_MANY, OTF2_REGION_ROLE_FUNCTION},
    {"@(test?(any|all|some)|request_get_status)", PEARL_MPI_TEST, OTF2_REGION_ROLE_FUNCTION},
    {"i?(m)probe", PEARL_MPI_TEST, OTF2_REGION_ROLE_POINT2POINT},
    {"?(m)probe", PEARL_MPI_PROBE, OTF2_REGION_ROLE_POINT2POINT},
    {"?(i)neighbor_*", PEARL_MPI_NEIGHBOURHOOD, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {"@(comm_dup*|comm_split*|@(comm|cart|graph|dist_graph|intercomm)_create?(_adjacent|_group)|cart_sub|intercomm_"
     "merge)",
     PEARL_MPI_COMM_CREATION, OTF2_REGION_ROLE_FUNCTION},
    {"win_post", PEARL_MPI_WIN_POST, OTF2_REGION_ROLE_FUNCTION},
    {"win_start", PEARL_MPI_WIN_START, OTF2_REGION_ROLE_FUNCTION},
    {"win_complete", PEARL_MPI_WIN_COMPLETE, OTF2_REGION_ROLE_FUNCTION},
    {"win_wait", PEARL_MPI_WIN_WAIT, OTF2_REGION_ROLE_FUNCTION},
    {"win_test", PEARL_MPI_WIN_TEST, OTF2_REGION_ROLE_FUNCTION},
    {"?(i)?([bsrm])@(send|recv)*", PEARL_MPI_OTHER, OTF2_REGION_ROLE_POINT2POINT},
    {"?(i)barrier*", PEARL_MPI_OTHER, OTF2_REGION_ROLE_BARRIER},
    {"?(i)@(bcast|scatter)*", PEARL_MPI_OTHER, OTF2_REGION_ROLE_COLL_ONE2ALL},
    {"?(i)@(allreduce|allgather|alltoall|reduce_scatter)*", PEARL_MPI_OTHER, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {"?(i)@(reduce|gather?(v))?(_init)", PEARL_MPI_OTHER, OTF2_REGION_ROLE_COLL_ALL2ONE},
    {"?(i)?(ex)scan*", PEARL_MPI_OTHER, OTF2_REGION_ROLE_COLL_OTHER},
    {"?(r)@(put|get)", PEARL_MPI_OTHER, OTF2_REGION_ROLE_RMA},
    {"@(*accumulate|fetch_and_op|compare_and_swap)", PEARL_MPI_OTHER, OTF2_REGION_ROLE_ATOMIC},
    {"*", PEARL_MPI_OTHER, OTF2_REGION_ROLE_FUNCTION},
};

static bool matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* EZTrace marks MPI calls as user functions, so the name decides. A function that a compiler
 * instrumented is the program's own, whatever it is called. */
static bool classify_mpi(struct pearl_defs *defs, struct pearl_region *region)
{
    bool declared = region->paradigm == OTF2_PARADIGM_MPI || strcmp(region->file, "MPI") == 0;
    bool program_code = region->paradigm == OTF2_PARADIGM_COMPILER || region->paradigm == OTF2_PARADIGM_SAMPLING;
    if (declared ? strncasecmp(region->name, "MPI_", 4) != 0 : program_code || strncmp(region->name, "MPI_", 4) != 0)
        return false;
    const struct mpi_rule *rule = mpi_rules;
    while (!matches(rule->pattern, region->name + 4))
        rule++;
    region->kind = rule->kind;
    if (region->role == OTF2_REGION_ROLE_FUNCTION || region->role == OTF2_REGION_ROLE_UNKNOWN)
        region->role = rule->role;
    region->paradigm = OTF2_PARADIGM_MPI;
    region->canonical_name = region->name;
    region->file = pearl_keep_text(defs, "MPI");
    region->begin_line = region->end_line = 0;
    return true;
}

static enum pearl_kind openmp_kind(const struct pearl_region *region)
{
    if (region->role == OTF2_REGION_ROLE_PARALLEL || matches("!$omp parallel?( @*)", region->name))
        return PEARL_OMP_PARALLEL;
    if (region->role == OTF2_REGION_ROLE_IMPLICIT_BARRIER || matches("!$omp i?(mplicit )barrier*", region->name))
        return PEARL_OMP_IMPLICIT_BARRIER;
    if (region->role == OTF2_REGION_ROLE_BARRIER || matches("!$omp barrier*", region->name))
        return PEARL_OMP_BARRIER;
    if (region->role == OTF2_REGION_ROLE_CRITICAL || region->role == OTF2_REGION_ROLE_CRITICAL_SBLOCK ||
        region->role == OTF2_REGION_ROLE_ATOMIC)
        return PEARL_OMP_CRITICAL;
    return region->role == OTF2_REGION_ROLE_TASK_WAIT ? PEARL_OMP_TASKWAIT : PEARL_OMP_OTHER;
}

static enum pearl_kind pthread_kind(const struct pearl_region *region)
{
    if (matches("pthread_mutex_*lock", region->name))
        return PEARL_PTHREAD_MUTEX;
    if (matches("pthread_cond_*wait", region->name))
        return PEARL_PTHREAD_CONDITION;
    return matches("pthread_*join*", region->name) ? PEARL_PTHREAD_JOIN : PEARL_PTHREAD_OTHER;
}

static void classify(struct pearl_defs *defs, struct pearl_region *region)
{
    if (classify_mpi(defs, region))
        return;
    if (region->paradigm == OTF2_PARADIGM_OPENMP || strncmp(region->name, "!$omp", 5) == 0 ||
        strcmp(region->file, "OMP") == 0) {
        region->paradigm = OTF2_PARADIGM_OPENMP;
        region->kind = openmp_kind(region);
    } else if (region->paradigm == OTF2_PARADIGM_PTHREAD || strcmp(region->file, "PTHREAD") == 0) {
        region->paradigm = OTF2_PARADIGM_PTHREAD;
        region->kind = pthread_kind(region);
    }
}

static uint32_t add_region(struct pearl_defs *defs, struct intern *known, struct pearl_region region)
{
    classify(defs, &region);
    /* Equal texts have one address. */
    uint64_t identity[] = {(uintptr_t)region.name, (uintptr_t)region.canonical_name, (uintptr_t)region.file,
                           pearl_pair(region.begin_line, region.end_line), pearl_pair(region.paradigm, region.role)};
    uint32_t index = intern(known, identity, sizeof identity);
    if (index == defs->regions.count)
        array_push(&defs->regions, region);
    return index;
}

static uint32_t add_artificial(struct pearl_defs *defs, struct intern *known, const char *name, OTF2_Paradigm paradigm)
{
    name = pearl_keep_text(defs, name);
    return add_region(defs, known,
                      (struct pearl_region){name, name, pearl_keep_text(defs, ""), .paradigm = paradigm,
                                            .role = OTF2_REGION_ROLE_ARTIFICIAL});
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
    ARRAY_EACH (def, &raw->of[RAW_REGION]) {
        struct pearl_region region = {.name = pearl_string(defs, def->name),
                                      .canonical_name = pearl_string(defs, def->region.canonical_name),
                                      .file = pearl_string(defs, def->region.file),
                                      .begin_line = def->region.begin_line,
                                      .end_line = def->region.end_line,
                                      .paradigm = def->region.paradigm,
                                      .role = def->region.role};
        if (pearl_index(&defs->string_ids, def->name) == PEARL_NONE) {
            defs->bad_references++;
            region.name = pearl_keep_text(defs, "(unnamed)");
        }
        uint32_t index = add_region(defs, &known, region);
        pearl_ids_set(&defs->region_ids, def->id, index);
        if (region.role == OTF2_REGION_ROLE_ARTIFICIAL && !map_find(&programs, (uintptr_t)region.name))
            *map_at(&programs, (uintptr_t)region.name) = index;
    }
    defs->flush_region = add_artificial(defs, &known, "TRACE BUFFER FLUSH", OTF2_PARADIGM_MEASUREMENT_SYSTEM);
    defs->threads_region = add_artificial(defs, &known, "THREADS", OTF2_PARADIGM_MEASUREMENT_SYSTEM);
    defs->program_region = add_artificial(defs, &known, "PROGRAM", OTF2_PARADIGM_MEASUREMENT_SYSTEM);
    defs->off_region = add_artificial(defs, &known, "MEASUREMENT OFF", OTF2_PARADIGM_USER);
    defs->regions.items[defs->off_region].kind = PEARL_MEASUREMENT_OFF;
    intern_free(&known);
    resolve_programs(raw, &programs);
    map_free(&programs);
    resolve_sites(raw);
    resolve_contexts(raw);
}
