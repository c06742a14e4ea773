#include "analyzer/timeline/drawing.h"
#include "cube_writer/tree.h"

static struct ana_look *choose_looks(const struct ana_survey *survey)
{
    static const uint8_t of_cube[CUBE_ACTIVITY_COUNT] = {[CUBE_COMPUTING] = ANA_WORKING,
                                                         [CUBE_IN_MPI] = ANA_IN_MPI,
                                                         [CUBE_IN_MPI_IO] = ANA_IN_MPI,
                                                         [CUBE_IN_OTHER_RUNTIME] = ANA_IN_RUNTIME,
                                                         [CUBE_IN_OVERHEAD] = ANA_IN_RUNTIME};
    struct ana_look *looks = xcalloc(survey->path_count, sizeof *looks);
    uint8_t *of_region = xcalloc(survey->trace->defs->regions.count, 1); /* 1 + the activity, once known */
    for (uint32_t path = 0; path < survey->path_count; path++) {
        struct region_properties region = ana_region_at(survey, path)->properties;
        uint8_t *known = &of_region[survey->trace->tree.paths.items[path].region];
        if (!*known)
            *known = 1 + (region.kind == REGION_PAUSE ? ANA_UNTRACED : of_cube[cube_activity_of(region)]);
        uint32_t parent = survey->trace->tree.paths.items[path].parent;
        bool is_callers =
            region.origin == ORIGIN_SYSTEM_LIBRARY && *known - 1 == ANA_WORKING && parent != PEARL_NO_PATH;
        looks[path] = (struct ana_look){is_callers ? looks[parent].path : path, *known - 1};
    }
    free(of_region);
    return looks;
}

static void find_drawn_locations(struct ana_drawing *drawing)
{
    const struct pearl_defs *defs = drawing->trace->defs;
    const rank_set *ranks = drawing->input->ranks;
    drawing->first_location = PEARL_NONE;
    for (uint32_t rank = 0; rank < defs->processes.count; rank++)
        if (!ranks->count || rank_set_contains(ranks, rank)) {
            const struct pearl_process_def *process = &defs->processes.items[rank];
            drawing->first_location = (uint32_t)min_u64(drawing->first_location, process->first_location);
            drawing->end_location = process->first_location + process->location_count;
        }
}

struct ana_timeline ana_draw_timeline(const struct ana_timeline_input *input)
{
    const struct ana_survey *survey = &input->conclusions->survey;
    const ana_finding_array *findings = &input->conclusions->findings;
    struct ana_drawing drawing = {input, survey, survey->trace, .waits = survey->evidence->waits};
    find_drawn_locations(&drawing);
    struct ana_timeline timeline = {.first_location = drawing.first_location, .end_location = drawing.end_location};
    if (!survey->trace->length || drawing.first_location >= drawing.end_location)
        return timeline;
    drawing.looks = choose_looks(survey);

    struct ana_focus *foci = xcalloc(findings->count + 1, sizeof *foci);
    for (size_t i = 0; i < findings->count; i++)
        array_push(&timeline.scenes,
                   (struct ana_scene){.focus = ana_find_focus(&drawing, &findings->items[i], &input->losses[i])});
    ana_draw_scenes(&drawing, timeline.scenes.items, timeline.scenes.count);
    for (size_t i = 0; i < timeline.scenes.count; i++)
        foci[i] = timeline.scenes.items[i].focus;
    foci[findings->count] = ana_find_focus(&drawing, NULL, NULL); /* which a hang would be */
    if (!ana_draw_exactly(&drawing, foci, findings->count + 1, &timeline))
        ana_draw_pyramid(&drawing, &timeline);
    free(foci);
    free(drawing.looks);
    return timeline;
}

static void free_sheet(struct ana_sheet *sheet)
{
    array_free(&sheet->spans);
    array_free(&sheet->waits);
    array_free(&sheet->messages);
    array_free(&sheet->critical);
}

void ana_timeline_free(struct ana_timeline *timeline)
{
    ARRAY_EACH (sheet, &timeline->sheets)
        free_sheet(sheet);
    ARRAY_EACH (scene, &timeline->scenes) {
        free_sheet(&scene->recorded);
        free_sheet(&scene->replayed);
    }
    array_free(&timeline->sheets);
    array_free(&timeline->scenes);
}
