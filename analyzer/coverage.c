#include "analyzer/coverage.h"

#include "common/experiment.h"
#include "common/files.h"
#include "common/ownership.h"
#include "pearl/load/library.h"

#include <jansson.h>
#include <libgen.h>

char *ana_find_run(const char *anchor)
{
    const char *slash = strrchr(anchor, '/');
    char *copy = xstrdup(anchor);
    const char *directory = dirname(copy);
    bool is_its_own =
        !strcmp(slash ? slash + 1 : anchor, EXPERIMENT_ANCHOR) && ownership_holds(directory, EXPERIMENT_RUN);
    char *path = is_its_own ? path_join(directory, EXPERIMENT_RUN) : NULL;
    free(copy);
    return path;
}

static json_t *read_property(const char *anchor)
{
    OTF2_Reader *reader = pearl_open_reader(anchor);
    char *text = NULL;
    json_t *coverage = reader && OTF2_Reader_GetProperty(reader, EXPERIMENT_COVERAGE_PROPERTY, &text) == OTF2_SUCCESS
                           ? json_loads(text, 0, NULL)
                           : NULL;
    free(text);
    if (reader)
        OTF2_Reader_Close(reader);
    return coverage;
}

/* The timestamp or 0, then the incomplete ranks. */
static byte_array read_coverage(const char *anchor)
{
    char *path = ana_find_run(anchor);
    json_t *run = path ? json_load_file(path, 0, NULL) : NULL, *rank;
    json_t *coverage = run ? json_incref(json_object_get(run, "coverage")) : read_property(anchor);
    byte_array bytes = {0};
    uint64_t number = (uint64_t)json_integer_value(json_object_get(coverage, "until_ticks"));
    array_append(&bytes, &number, sizeof number);
    size_t index;
    json_array_foreach (json_object_get(coverage, "incomplete_ranks"), index, rank) {
        number = (uint64_t)json_integer_value(rank);
        array_append(&bytes, &number, sizeof number);
    }
    json_decref(coverage);
    json_decref(run);
    free(path);
    return bytes;
}

struct pearl_trace *ana_load_covered(const struct communicator *world, const char *anchor,
                                     struct pearl_load_options options, struct error *err)
{
    byte_array bytes = world->rank ? (byte_array){0} : read_coverage(anchor);
    communicator_broadcast(world, 0, &bytes);
    const uint64_t *numbers = (const uint64_t *)bytes.items;
    options.until = numbers[0];
    struct pearl_trace *trace = pearl_trace_load(world, anchor, &options, err);
    for (size_t i = 1; trace && i < bytes.count / sizeof *numbers; i++)
        if (numbers[i] - trace->first_process < trace->processes.count)
            trace->processes.items[numbers[i] - trace->first_process].is_incomplete = true;
    array_free(&bytes);
    return trace;
}
