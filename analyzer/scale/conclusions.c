/* Holds what the replay has concluded against the totals. The replay lacks the time that the stretches do not explain,
 * so only its differences count, and the run's length comes from the totals. */
#include "analyzer/scale/scale.h"
#include "pearl/scale.h"

/* Without totals, a call that was cut keeps its time and its visit. A gap has neither. */
static void return_twins(const struct ana_scaling *scaling, struct ana_location_values *location)
{
    const struct pearl_trace *trace = scaling->trace;
    struct pearl_location *own = pearl_location(trace, location->number);
    const struct ana_twins *twins = &scaling->twins[own->process - trace->processes.items];
    uint64_t *ticks = xcalloc(pearl_path_count(own), sizeof *ticks);
    pearl_add_profile(&own->timeline, 0, UINT64_MAX, ticks);
    for (uint32_t i = 0; own->amounts.count && i < twins->originals.count; i++) {
        uint32_t original = twins->originals.items[i];
        pearl_column *visits = &own->amounts.items[PEARL_VISIT_COUNT];
        double count = *pearl_column_at(visits, twins->first + i);
        visits->items[twins->first + i] = 0;
        if (pearl_region_of(trace, own->process, original)->properties.kind == REGION_PAUSE)
            continue;
        visits->items[original] += count;
        ana_column(location, METRIC_time)[original] += (double)ticks[twins->first + i];
    }
    free(ticks);
}

static void take_totals(const struct ana_scaling *scaling, struct ana_location_values *location)
{
    double *time = ana_column(location, METRIC_time);
    memset(time, 0, pearl_path_count(location->trace) * sizeof *time);
    ANA_EACH_TOTAL (cell, &scaling->totals, location->number)
        if (cell->own_path != PEARL_NONE)
            time[cell->own_path] += cell->ticks + cell->unfinished;
}

/* Collective. The longest time of a master, without overhead and the start and end of MPI. */
static double judged_by_totals(const struct ana_scaling *scaling)
{
    double longest = 0;
    ARRAY_EACH (process, &scaling->trace->processes) {
        double ticks = 0;
        ANA_EACH_TOTAL (cell, &scaling->totals, process->first_location)
            ticks += cell->is_judged ? cell->ticks + cell->unfinished : 0;
        longest = fmax(longest, ticks);
    }
    communicator_reduce_double(scaling->trace->world, REDUCE_MAX, &longest, 1);
    return longest;
}

static void multiply_gains(struct ana_conclusions *conclusions, double factor)
{
    ARRAY_EACH (proposal, &conclusions->plan.proposals) {
        (*proposal)->gain *= factor;
        (*proposal)->gain_alone *= factor;
    }
    conclusions->gain_together *= factor;
    ARRAY_EACH (speed_up, &conclusions->speed_ups)
        speed_up->gain *= factor;
    ARRAY_EACH (answer, &conclusions->answers) {
        answer->gain *= factor;
        answer->hottest.gain *= factor;
    }
}

void ana_scale_conclusions(const struct ana_scaling *scaling, struct ana_values *values,
                           struct ana_conclusions *conclusions)
{
    if (!scaling || !conclusions)
        return;
    ARRAY_EACH (location, &values->locations)
        (scaling->totals.is_sound ? take_totals : return_twins)(scaling, location);
    if (scaling->totals.is_sound) {
        /* A replay that is longer than the run overstates its gains as well. */
        double judged = judged_by_totals(scaling);
        double factor = conclusions->judged > judged && judged > 0 ? judged / conclusions->judged : 1;
        multiply_gains(conclusions, factor);
        conclusions->ideal = judged - factor * (conclusions->judged - conclusions->ideal);
        conclusions->judged = judged;
    }
    ARRAY_EACH (answer, &conclusions->answers)
        answer->ticks = fmax(0, (double)pearl_scaled_length(scaling->trace) - answer->gain);
}
