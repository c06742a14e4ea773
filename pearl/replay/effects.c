#include "pearl/replay/effects.h"

#include <stddef.h>

struct used_change {
    const struct pearl_change *change;
    uint64_t scenarios;
    uint32_t local; /* its index among the local ones, if it has factors there; else PEARL_NONE */
};
typedef ARRAY(struct used_change) used_change_array;

static used_change_array list_changes(const struct pearl_scenario *scenarios, size_t count)
{
    used_change_array used = {0};
    for (size_t i = 0; i < count; i++)
        ARRAY_EACH (change, &scenarios[i].changes) {
            size_t k = 0;
            while (k < used.count && used.items[k].change != *change)
                k++;
            array_extend(&used, k + 1);
            used.items[k] = (struct used_change){*change, used.items[k].scenarios | UINT64_C(1) << i, PEARL_NONE};
        }
    return used;
}

static void apply(struct replay_effect *effect, const struct used_change *used, uint8_t weight)
{
    const struct pearl_change *change = used->change;
    if (change->kind == PEARL_SCALE) {
        effect->is_scaled = true;
        float factor = 1 + (change->factor - 1) * ((float)weight / PEARL_FULL_WEIGHT);
        for (size_t i = 0; used->local == PEARL_NONE && i < PEARL_MOST_SCENARIOS; i++)
            effect->factors[i] *= used->scenarios >> i & 1 ? factor : 1;
        if (used->local != PEARL_NONE)
            effect->stepped[effect->stepped_count++] = used->local;
    } else if (change->kind == PEARL_POSTPONE) {
        effect->postponing |= used->scenarios;
    } else if (change->kind == PEARL_REORDER) {
        effect->reordering |= used->scenarios;
    } else {
        uint64_t *sets = change->kind == PEARL_DROP_NEEDS ? effect->dropping : effect->dropping_unwaited;
        for (size_t kind = 0; kind < PEARL_NEED_KIND_COUNT; kind++)
            sets[kind] |= change->need_kinds >> kind & 1 ? used->scenarios : 0;
    }
}

/* `weights` has one for each change. */
static uint32_t add_effect(struct replay_effects *effects, const used_change_array *used, const uint8_t *weights)
{
    size_t size = sizeof(struct replay_effect) + effects->locals.count * sizeof(uint32_t);
    struct replay_effect *effect = xcalloc(1, size);
    for (size_t i = 0; i < PEARL_MOST_SCENARIOS; i++)
        effect->factors[i] = 1;
    for (size_t i = 0; i < used->count; i++)
        if (weights[i])
            apply(effect, &used->items[i], weights[i]);
    uint32_t number = intern(&effects->effects, effect, size);
    free(effect);
    return number;
}

static void find_scales(const struct replay_effects *effects, size_t path_count, struct replay_local *local)
{
    const float *shares = local->change->shares;
    for (size_t i = 0; i < PEARL_MOST_SCENARIOS; i++)
        local->scales[i] = shares ? 0 : local->in[i];
    for (size_t path = 0; shares && path < path_count; path++)
        for (size_t i = 0; shares[path] > 0 && i < PEARL_MOST_SCENARIOS; i++)
            local->scales[i] +=
                local->in[i] * shares[path] * replay_effect_at(effects, effects->of_path[path])->factors[i];
}

static void find_mixes(const struct pearl_trace *trace, struct replay_effects *effects)
{
    float *shares = xcalloc(effects->effects.entries.count, sizeof *shares);
    ARRAY_EACH (of_paths, &trace->mixes) {
        pearl_mix mix = {0};
        ARRAY_EACH (ingredient, of_paths)
            shares[effects->of_path[ingredient->number]] += ingredient->share;
        ARRAY_EACH (ingredient, of_paths) {
            uint32_t effect = effects->of_path[ingredient->number];
            if (shares[effect] > 0 && replay_effect_at(effects, effect)->is_scaled)
                array_push(&mix, (struct pearl_ingredient){effect, shares[effect]});
            shares[effect] = 0;
        }
        array_push(&effects->mixes, mix);
    }
    free(shares);
}

struct replay_effects replay_find_effects(const struct pearl_trace *trace, const struct pearl_scenario *scenarios,
                                          size_t count)
{
    struct replay_effects effects = {.of_path = xcalloc(trace->tree.paths.count, sizeof *effects.of_path)};
    for (size_t i = 0; i < count; i++)
        effects.unmeasured[i] = scenarios[i].is_unmeasured;
    used_change_array used = list_changes(scenarios, count);
    ARRAY_EACH (each, &used) {
        if (!each->change->locations)
            continue;
        each->local = (uint32_t)effects.locals.count;
        struct replay_local local = {.change = each->change};
        for (size_t i = 0; i < count; i++)
            local.in[i] = (float)(each->scenarios >> i & 1);
        array_push(&effects.locals, local);
    }
    uint8_t *weights = xcalloc(used.count + 1, sizeof *weights);
    struct intern seen = {0};
    index_array numbers = {0};
    add_effect(&effects, &used, weights);
    for (size_t path = 0; path < trace->tree.paths.count; path++) {
        for (size_t i = 0; i < used.count; i++)
            weights[i] = used.items[i].change->weights ? used.items[i].change->weights[path] : 0;
        uint32_t number = intern(&seen, weights, used.count);
        if (number >= numbers.count)
            array_push(&numbers, add_effect(&effects, &used, weights));
        effects.of_path[path] = numbers.items[number];
    }
    ARRAY_EACH (local, &effects.locals)
        find_scales(&effects, trace->tree.paths.count, local);
    find_mixes(trace, &effects);
    array_free(&numbers);
    intern_free(&seen);
    free(weights);
    array_free(&used);
    return effects;
}

void replay_effects_free(struct replay_effects *effects)
{
    intern_free(&effects->effects);
    array_free(&effects->locals);
    pearl_mixes_free(&effects->mixes);
    free(effects->of_path);
}
