#include "tools/square/input.h"
#include "common/experiment.h"
#include "common/files.h"
#include "common/ownership.h"
#include "tools/square/programs.h"

#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

bool input_can_write_to(const char *directory)
{
    enum { USUAL_PAGE_SIZE = 1 << 18 };
    return access(directory, W_OK) == 0 && directory_has_room(directory, USUAL_PAGE_SIZE);
}

static bool ends_with(const char *text, const char *ending)
{
    return strlen(text) >= strlen(ending) && strcmp(text + strlen(text) - strlen(ending), ending) == 0;
}

/* Ours first, then the names that Scalasca and Score-P give. With a trace there, only its analysis will do. */
static char *find_report_in(const char *directory, bool has_trace)
{
    static const char *const names[] = {EXPERIMENT_REPORT, "scout.cubex", EXPERIMENT_SUMMARY, "profile.cubex"};
    for (size_t i = 0; i < (has_trace ? 1 : LENGTH(names)); i++)
        if (path_exists(directory, names[i]))
            return path_join(directory, names[i]);
    return NULL;
}

/* Beside results that were set apart lie the files that were in their way. */
static char *find_report(const char *directory, bool has_trace)
{
    char *results = ownership_results(directory), *report = find_report_in(results, has_trace);
    if (!report && !path_exists(results, EXPERIMENT_ANCHOR))
        report = find_report_in(directory, has_trace);
    free(results);
    return report;
}

/* Other producers give their anchor any name. */
static size_t count_anchors(const char *directory)
{
    string_array names = {0};
    struct error ignored; /* an unreadable directory is reported as one without a trace */
    size_t count = 0;
    directory_list(directory, &names, &ignored);
    ARRAY_EACH (name, &names)
        count += ends_with(*name, ".otf2");
    string_array_free(&names);
    return count;
}

/* The trace does not fit on the experiment's disk, but its report may. */
static bool analyse_without_room(const char *subject, const struct square_options *options, struct input *input,
                                 struct error *err)
{
    struct error ignored;
    if (!(input->scratch = temporary_directory("square", err)))
        return false;
    complain("making the trace in %s instead", input->scratch);
    if (!run_analyzer(subject, input->scratch, options, err))
        return false;
    if (ownership_adopt_report(input->directory, input->scratch, &ignored) && tree_remove(input->scratch, &ignored)) {
        free(input->scratch);
        input->scratch = NULL;
    }
    return true;
}

static bool analyse(const char *subject, bool aside, const struct square_options *options, struct input *input,
                    struct error *err)
{
    if ((aside || experiment_is_running(input->directory) || access(input->directory, W_OK) != 0) &&
        !(input->scratch = temporary_directory("square", err)))
        return false;
    if (!run_analyzer(subject, input->scratch, options, err) &&
        (input->scratch || err->code != ENOSPC || !analyse_without_room(subject, options, input, err)))
        return false;
    input->report = find_report(input->scratch ? input->scratch : input->directory, false);
    return input->report || error_set(err, "the analysis of %s left no report", subject);
}

/* The option that needs an analysis of its own, or NULL. */
static const char *option_for_trace(const struct square_options *options)
{
    return options->questions.count ? "--what-if"
           : options->steps         ? "--steps"
           : options->from          ? "--from"
           : options->to            ? "--to"
           : options->ranks         ? "--ranks"
                                    : NULL;
}

bool input_find(const char *name, const struct square_options *options, struct input *input, struct error *err)
{
    struct stat status;
    *input = (struct input){0};
    if (stat(name, &status) != 0)
        return error_errno(err, "cannot read %s", say("%s", name));
    const char *option = option_for_trace(options);
    bool is_anchor = !S_ISDIR(status.st_mode) && ends_with(name, ".otf2");
    if (!S_ISDIR(status.st_mode) && !is_anchor) {
        input->report = xstrdup(name);
        return (!options->reanalyse && !option) ||
               error_set(err, "%s needs an experiment directory, and %s is a report",
                         options->reanalyse ? "-F" : option, say("%s", name));
    }
    char *copy = xstrdup(name);
    input->directory = xstrdup(is_anchor ? dirname(copy) : name);
    free(copy);

    size_t anchors = count_anchors(input->directory);
    if (is_anchor && anchors > 1) /* a report beside them does not say whose it is */
        return analyse(name, true, options, input, err);
    char *results = ownership_results(input->directory);
    anchors += strcmp(results, input->directory) != 0 && path_exists(results, EXPERIMENT_ANCHOR);
    free(results);
    bool has_journals = experiment_has_journals(input->directory);
    if (option)
        return anchors || has_journals ? analyse(input->directory, true, options, input, err)
                                       : error_set(err, "%s needs a trace, and %s holds none", option, say("%s", name));
    bool is_converted = !has_journals || path_exists(input->directory, EXPERIMENT_KEPT);
    if (is_converted && !(options->reanalyse && (anchors || has_journals)))
        input->report = find_report(input->directory, anchors);
    if (!input->report && (has_journals || anchors))
        return analyse(input->directory, false, options, input, err);
    return input->report || error_set(err, "%s holds no report, trace or journals", say("%s", name));
}

void input_free(struct input *input)
{
    struct error err;
    if (input->scratch && !tree_remove(input->scratch, &err))
        complain("%s", err.message);
    free(input->report);
    free(input->directory);
    free(input->scratch);
    *input = (struct input){0};
}
