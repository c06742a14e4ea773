#include "tools/scan/variables.h"

#include "common/settings.h"
#include "tools/command/command.h"

#include <unistd.h>

static const struct alias {
    const char *variable;
    enum setting setting;
} aliases[] = {
    {"SCOREP_EXPERIMENT_DIRECTORY", SETTING_DIRECTORY},
    {"SCOREP_FILTERING_FILE", SETTING_FILTER},
    {"SCOREP_ENABLE_TRACING", SETTING_TRACE},
    {"SCOREP_ENABLE_PROFILING", SETTING_SUMMARY},
    {"SCOREP_METRIC_PAPI", SETTING_METRICS},
    {"SCOREP_METRIC_RUSAGE", SETTING_METRICS},
};

static const char understood[] = "SCAN_ANALYZE_OPTS=* SCAN_TRACE_ANALYZER=none SCAN_CLEAN=* SCAN_OVERWRITE=* "
                                 "SCAN_MPI_LAUNCHER=* SCAN_MPI_RANKS=* SCAN_TARGET=* SCOREP_ROOT=* SCOREP_DIR=*";
static const char buffer_sizes[] = "SCOREP_TOTAL_MEMORY ELG_BUFFER_SIZE ESD_BUFFER_SIZE ESD_FRAMES ESD_PATHS "
                                   "ESD_MAX_THREADS SCOREP_MPI_MAX_* SCOREP_PROFILING_MAX_* EPK_MPI_HANDLES";

static bool is_alias(const char *name)
{
    for (size_t i = 0; i < LENGTH(aliases); i++)
        if (!strcmp(name, aliases[i].variable))
            return true;
    return false;
}

static bool is_setting(const char *name)
{
    for (int i = 0; i < SETTING_COUNT; i++)
        if (!strcmp(name, settings[i].variable))
            return true;
    return false;
}

static bool check(const char *name, const char *assignment, struct error *err)
{
    if (is_setting(name))
        return settings_check(assignment, err);
    if (is_alias(name) || is_among(assignment, understood))
        return true;
    if (is_among(name, buffer_sizes))
        complain("%s is ignored: there is no size to choose", name);
    else if (!settings_check(assignment, err))
        complain("%s", err->message);
    else
        complain("%s is ignored; `scan -h` lists the settings", name);
    if (starts_with(name, "EPK_"))
        unsetenv(name); /* or the recorder would name it again */
    return true;
}

/* Our own variables win; two lists of counters add up. */
static bool adopt_aliases(struct error *err)
{
    bool adopted[SETTING_COUNT] = {0}, on;
    for (const struct alias *alias = aliases; alias < aliases + LENGTH(aliases); alias++) {
        const struct setting_description *setting = &settings[alias->setting];
        const char *value = getenv(alias->variable), *present = getenv(setting->variable);
        if (!value || !*value || (present && *present && !adopted[alias->setting]))
            continue;
        if (setting->type == SETTING_IS_SWITCH && !parse_switch(value, &on))
            return error_set(err, "%s is '%s', but must be true or false", alias->variable, value);
        char *joined = adopted[alias->setting] ? xformat("%s,%s", present, value) : xstrdup(value);
        setenv(setting->variable, joined, 1);
        free(joined);
        adopted[alias->setting] = true;
    }
    return true;
}

bool variables_adopt(struct error *err)
{
    string_array assignments = {0};
    for (char **entry = environ; *entry; entry++)
        if (is_among(*entry, "EPK_* SCAN_* SCOREP_* ELG_* ESD_*"))
            array_push(&assignments, xstrdup(*entry));
    bool ok = true;
    for (size_t i = 0; ok && i < assignments.count; i++) {
        char *name = xformat("%.*s", (int)strcspn(assignments.items[i], "="), assignments.items[i]);
        ok = check(name, assignments.items[i], err);
        free(name);
    }
    string_array_free(&assignments);
    return ok && adopt_aliases(err);
}
