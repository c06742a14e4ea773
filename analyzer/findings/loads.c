#include "analyzer/findings/loads.h"

/* Those of the call paths are followed by those of the mixes. */
struct ana_group_parts {
    uint8_t groups; /* a bit for each that has any */
    float of[ANA_MOST_GROUPS];
};

struct ana_group_parts *ana_find_group_parts(const struct ana_survey *survey, const struct ana_work_group *groups,
                                             size_t count, const float *factors)
{
    const pearl_mix_array *mixes = &survey->trace->mixes;
    struct ana_group_parts *parts = xcalloc(survey->path_count + mixes->count, sizeof *parts);
    for (size_t group = 0; group < count; group++) {
        for (size_t path = 0; path < survey->path_count; path++)
            if (groups[group].change->weights[path])
                parts[path].of[group] = factors ? factors[path] : 1;
        for (size_t mix = 0; mix < mixes->count; mix++)
            ARRAY_EACH (ingredient, &mixes->items[mix])
                parts[survey->path_count + mix].of[group] += ingredient->share * parts[ingredient->number].of[group];
        for (size_t i = 0; i < survey->path_count + mixes->count; i++)
            parts[i].groups |= (uint8_t)((parts[i].of[group] > 0) << group);
    }
    return parts;
}

void ana_add_loads(const struct ana_survey *survey, uint32_t number, const struct ana_group_parts *parts,
                   const float *shares, const uint64_t *step_ends, float *const *loads)
{
    const struct pearl_location *location = pearl_location(survey->trace, number);
    const struct pearl_timeline timeline = location->timeline;
    const uint32_t *global_path = location->process->global_path;
    uint32_t step = 0, next_span = 0;
    if (survey->trace->defs->locations.items[number].type == PEARL_METRIC_SOURCE)
        return;
    for (uint32_t event = 0, end = pearl_event_count(&timeline); event + 1 < end; event++) {
        uint32_t path = pearl_path_at(&timeline, event);
        if (path == PEARL_NO_PATH)
            continue;
        const struct pearl_used_mix *mix = pearl_mix_at(&location->spans, &next_span, event);
        const struct ana_group_parts *own = &parts[mix ? survey->path_count + mix->number : global_path[path]];
        if (!own->groups)
            continue;
        uint64_t time = pearl_time(&timeline, event);
        if (time >= survey->hang)
            break;
        while (step_ends[step] <= time)
            step++;
        uint64_t length = min_u64(pearl_time(&timeline, event + 1), survey->hang) - time;
        float ticks = (shares ? shares[path] : 1) * (float)pearl_scaled(survey->trace, location, event, length);
        for (unsigned groups = own->groups; groups; groups &= groups - 1)
            loads[__builtin_ctz(groups)][step] += ticks * own->of[__builtin_ctz(groups)];
    }
}
