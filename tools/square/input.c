#include "tools/square/input.h"
#include "common/experiment.h"
#include "common/files.h"
#include "tools/square/programs.h"

#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

char *scratch_make(struct error *err)
{
    const char *base = getenv("TMPDIR");
    char *path = path_join(base && *base ? base : "/tmp", "square-XXXXXX");
    if (mkdtemp(path))
        return path;
    error_errno(err, "cannot create the directory %s", path);
    free(path);
    return NULL;
}

static bool ends_with(const char *text, const char *ending)
{
    return strlen(text) >= strlen(ending) && strcmp(text + strlen(text) - strlen(ending), ending) == 0;
}

/* Ours first, then the names that Scalasca and Score-P give. With a trace there, only its analysis will do. */
static char *find_report(const char *directory, bool has_trace)
{
    static const char *const names[] = {EXPERIMENT_REPORT, "scout.cubex", EXPERIMENT_SUMMARY, "profile.cubex"};
    for (size_t i = 0; i < (has_trace ? 1 : LENGTH(names)); i++)
        if (path_exists(directory, names[i]))
            return path_join(directory, names[i]);
    return NULL;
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

static bool analyse(const char *subject, bool aside, const struct options *options, struct input *input,
                    struct error *err)
{
    if ((aside || experiment_is_running(input->directory) || access(input->directory, W_OK) != 0) &&
        !(input->scratch = scratch_make(err)))
        return false;
    if (!run_analyzer(subject, input->scratch, options->verbose, err))
        return false;
    input->report = find_report(input->scratch ? input->scratch : input->directory, false);
    return input->report || error_set(err, "the analysis of %s left no report", subject);
}

bool input_find(const char *name, const struct options *options, struct input *input, struct error *err)
{
    struct stat status;
    *input = (struct input){0};
    if (stat(name, &status) != 0)
        return error_errno(err, "cannot read %s", say("%s", name));
    bool is_anchor = !S_ISDIR(status.st_mode) && ends_with(name, ".otf2");
    if (!S_ISDIR(status.st_mode) && !is_anchor) {
        input->report = xstrdup(name);
        return !options->reanalyse ||
               error_set(err, "-F needs an experiment directory, and %s is a report", say("%s", name));
    }
    char *copy = xstrdup(name);
    input->directory = xstrdup(is_anchor ? dirname(copy) : name);
    free(copy);

    size_t anchors = count_anchors(input->directory);
    if (is_anchor && anchors > 1) /* a report beside them does not say whose it is */
        return analyse(name, true, options, input, err);
    bool has_journals = path_exists(input->directory, EXPERIMENT_JOURNALS);
    if (!has_journals && !(options->reanalyse && anchors))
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
