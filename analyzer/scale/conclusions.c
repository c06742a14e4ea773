/* Holds what the replay has concluded against the totals. The replay lacks the time that the stretches do not explain,
 * so only its differences count, and the run's length comes from the totals. */
#include "analyzer/scale/scale.h"
#include "pearl/scale.h"

/* Without totals, only the gaps lose their time. */
static void take_totals(const struct ana_scaling *scaling, struct ana_location_values *location)
{
    double *time = ana_column(location, METRIC_time);
    for (uint32_t path = 0; path < pearl_path_count(location->trace); path++)
        time[path] = scaling->totals.is_sound || pearl_is_set_apart(location->trace, path) ? 0 : time[path];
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
    const struct pearl_trace *trace = scaling->trace;
    ARRAY_EACH (location, &trace->locations)
        ana_return_cut_calls(trace, &scaling->twins[location->process - trace->processes.items], location);
    if (!scaling->totals.is_sound)
        ana_add_time(values);
    ARRAY_EACH (location, &values->locations)
        take_totals(scaling, location);
    if (scaling->totals.is_sound) {
        /* A replay that is longer than the run overstates its gains as well. */
        double judged = judged_by_totals(scaling);
        double factor = conclusions->judged > judged && judged > 0 ? judged / conclusions->judged : 1;
        multiply_gains(conclusions, factor);
        conclusions->ideal = judged - factor * (conclusions->judged - conclusions->ideal);
        conclusions->judged = judged;
    }
    ARRAY_EACH (answer, &conclusions->answers)
        answer->ticks = fmax(0, (double)pearl_scaled_length(trace) - answer->gain);
}
