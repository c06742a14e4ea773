/* square - shows a report: as a ranked listing, as a page, as tables, or compared with others. */
#include "common/experiment.h"
#include "common/files.h"
#include "common/ownership.h"
#include "cube_writer/read.h"
#include "cube_writer/write.h"
#include "tools/square/algebra/compare.h"
#include "tools/square/digest/digest.h"
#include "tools/square/findings/unexplained.h"
#include "tools/square/input.h"
#include "tools/square/listing/tables.h"
#include "tools/square/page/page.h"
#include "tools/square/programs.h"
#include "tools/square/scaling/print.h"
#include "tools/square/scaling/scaling.h"

#include <unistd.h>

enum status { SUCCESS, FAILURE, BAD_USAGE, ABOVE_THRESHOLD };

/* The page goes into its experiment, and for a lone report into the working directory. Where that is not
 * ours to write to, it goes to a temporary directory. */
static char *choose_page(const struct square_options *options, const struct input *input, struct error *err)
{
    if (options->output)
        return xstrdup(options->output);
    const char *base = strrchr(input->report, '/') ? strrchr(input->report, '/') + 1 : input->report;
    const char *dot = strrchr(base, '.'), *directory = input->directory ? input->directory : ".";
    const char *usual = options->scaling   ? EXPERIMENT_SCALING
                        : options->compare ? EXPERIMENT_COMPARISON
                                           : EXPERIMENT_PAGE;
    char *name = input->directory ? xstrdup(usual)
                                  : xformat("%.*s.%s", (int)(dot ? (size_t)(dot - base) : strlen(base)), base, usual);
    bool is_aside = input->scratch || !input_can_write_to(directory) ||
                    (!input->directory && path_exists(directory, name) && !ownership_is_page(directory, name));
    char *place = is_aside           ? temporary_directory("square", err)
                  : input->directory ? ownership_make_place(directory, RESULT_PAGE, err)
                                     : xstrdup(directory);
    char *page = place ? path_join(place, name) : NULL;
    free(place);
    free(name);
    return page;
}

static bool print_table(const struct square_options *options, struct report *report, struct error *err)
{
    uint32_t metric = tables_choose_metric(report, options->metric, err);
    if (metric == CUBE_NONE)
        return false;
    metric_total(report, metric);
    if (!cube_check(report->cube, err))
        return false;
    if (options->action == SHOW_FLAT)
        tables_print_flat(stdout, report, metric, options->length == LISTING_ALL);
    else if (options->action == SHOW_TREE)
        tables_print_tree(stdout, report, metric, options->length == LISTING_ALL);
    else if (options->action == SHOW_CSV)
        tables_print_csv(stdout, report, options->metric ? metric : CUBE_NONE);
    else
        tables_print_metrics(stdout, report);
    return cube_check(report->cube, err);
}

static void print_json(const json_t *digest)
{
    json_dumpf(digest, stdout, JSON_INDENT(1) | JSON_REAL_PRECISION(9));
    putchar('\n');
}

static bool write_page(const struct square_options *options, const struct input *input, struct report *const *reports,
                       json_t *digest, const char *page, struct error *err)
{
    if (!options->compare)
        return page_write(page,
                          &(struct page_content){reports[0]->cube, digest, reports[0]->analysis, reports[0]->run,
                                                 input->directory ? options->inputs[0] : NULL, options->source},
                          err);
    struct cube *const inputs[] = {reports[1]->cube, reports[0]->cube};
    struct cube *change = algebra_apply(&(struct algebra){.operation = ALGEBRA_DIFF}, inputs, LENGTH(inputs), err);
    bool ok = change && page_write(page, &(struct page_content){.cube = change, .digest = digest}, err);
    cube_free(change);
    return ok;
}

/* The listing comes even if the page cannot be written; but not from a report that proves damaged. */
static bool print_listing(const struct square_options *options, const struct input *input,
                          struct report *const *reports, json_t *digest, struct error *err)
{
    /* The experiment's page shows the whole run. */
    bool wants_page = options->output || (!options->region && !options_ask_for_part(options));
    char *page = wants_page ? choose_page(options, input, err) : NULL;
    bool ok = !wants_page || (page && write_page(options, input, reports, digest, page, err));
    const char *footer = !ok || !page ? NULL
                         : options->length == LISTING_TOP
                             ? say("More      square %s", input->directory ? input->directory : input->report)
                             : say("Page      %s", page);
    if (cube_check(reports[0]->cube, err) && options->compare)
        compare_print(stdout, digest, options->length == LISTING_ALL, footer);
    else if (cube_check(reports[0]->cube, err))
        listing_print(stdout, digest, options->length, options->findings, footer);
    if (ok && page && !options->no_viewer)
        open_in_browser(page, options->verbose);
    free(page);
    return ok;
}

static double share_of_gain(const struct square_options *options, const json_t *digest, bool with_doubtful)
{
    double share = options->compare ? number_at(digest, "change") : 0;
    size_t i;
    const json_t *finding;
    json_array_foreach (json_object_get(digest, "findings"), i, finding)
        if (!flag_at(finding, "noise") && (with_doubtful || !flag_at(finding, "lacked_cores")) &&
            ratio(number_at(finding, "gain_seconds"), number_at(digest, "seconds")) > share)
            share = ratio(number_at(finding, "gain_seconds"), number_at(digest, "seconds"));
    return share;
}

/* What could put the run on the other side of the threshold, or NULL. */
static const char *why_undecided(const struct square_options *options, struct report *report, const json_t *digest)
{
    if (share_of_gain(options, digest, false) > options->fail_above)
        return NULL;
    return share_of_gain(options, digest, true) > options->fail_above
               ? "the ranks lacked free cores, which makes calls slow"
               : say_unexplained(report);
}

static bool can_be_held_to_threshold(const struct square_options *options, struct report *const *reports,
                                     const json_t *digest, struct error *err)
{
    const char *partial = report_why_partial(reports[0]);
    const char *reason = options->compare ? compare_why_unlike(reports[0], reports[1])
                         : partial        ? say("the run %s", partial)
                                          : why_undecided(options, reports[0], digest);
    return !reason || error_set(err, "--fail-above cannot judge: %s", reason);
}

static bool is_above_threshold(const struct square_options *options, const json_t *digest)
{
    double share = share_of_gain(options, digest, false);
    if (options->fail_above < 0 || share <= options->fail_above)
        return false;
    fflush(stdout);
    complain(options->compare ? "B takes %s longer than A, more than the %g %% allowed"
                              : "a finding would gain %s of the run, more than the %g %% allowed",
             say_percent(share), 100 * options->fail_above);
    return true;
}

static enum status show(const struct square_options *options, const struct input *inputs, struct error *err)
{
    struct report *reports[2] = {0};
    json_t *digest = NULL;
    size_t last = options->compare;
    bool ok = true, is_judged = options->action == SHOW_LISTING || options->action == SHOW_JSON;
    for (size_t i = 0; ok && i <= last; i++) {
        reports[i] = report_open(inputs[i].report, is_judged, err);
        if (reports[i] && inputs[i].scratch)
            reports[i]->file = say("%s", options->inputs[i]);
        ok = reports[i] && (!options->region || report_select(reports[i], options->region, err));
    }
    if (ok && !is_judged) {
        ok = print_table(options, reports[0], err);
    } else if (ok) {
        digest = options->compare ? compare_make(reports[0], reports[1]) : digest_make(reports[0]);
        ok = cube_check(reports[0]->cube, err) && cube_check(reports[last]->cube, err);
        if (ok && options->questions.count &&
            (!json_array_size(json_object_get(digest, "what_if")) || reports[0]->coverage.has_no_basis))
            ok = error_set(err, "--what-if needs a trace with a whole rank, and %s holds none",
                           say("%s", options->inputs[0]));
        if (ok && options->action == SHOW_JSON) {
            print_json(digest);
        } else if (ok && options->questions.count) {
            listing_print_answers(stdout, digest);
        } else if (ok) {
            ok = print_listing(options, &inputs[last], reports, digest, err);
        }
    }
    ok = ok && (options->fail_above < 0 || can_be_held_to_threshold(options, reports, digest, err));
    enum status status = !ok ? FAILURE : is_above_threshold(options, digest) ? ABOVE_THRESHOLD : SUCCESS;
    json_decref(digest);
    report_free(reports[0]);
    report_free(reports[1]);
    return status;
}

/* The page goes with the largest run, whose trees it shows. The listing comes even if it cannot be written. */
static bool print_scaling(const struct square_options *options, const struct input *inputs, const struct run *largest,
                          json_t *digest, struct error *err)
{
    char *page = choose_page(options, &inputs[largest->input], err);
    bool ok = page && page_write(page, &(struct page_content){.cube = largest->report->cube, .digest = digest}, err);
    scaling_print(stdout, digest, options->length, options->findings, ok ? say("Page      %s", page) : NULL);
    if (ok && !options->no_viewer)
        open_in_browser(page, options->verbose);
    free(page);
    return ok;
}

static bool show_scaling(const struct square_options *options, const struct input *inputs, struct error *err)
{
    struct series series = {.is_weak = options->weak};
    bool ok = true;
    for (size_t i = 0; ok && i < options->input_count; i++)
        ok = series_add(&series, options->inputs[i], inputs[i].report, err);
    json_t *digest =
        ok && series_arrange(&series, err) ? scaling_make(&series, options->length == LISTING_ALL, err) : NULL;
    if (digest && options->action == SHOW_JSON)
        print_json(digest);
    else
        ok = digest && print_scaling(options, inputs, series_largest(&series)->typical, digest, err);
    json_decref(digest);
    series_free(&series);
    return ok;
}

/* The result has none of its inputs' facts, so it must not pass for a whole run unless they all are. */
static bool mark_if_partial(struct cube *result, const struct input *inputs, size_t count, struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        struct report *report = report_open(inputs[i].report, false, err);
        if (!report)
            return false;
        if (report_why_partial(report))
            cube_set_attribute(result, PARTIAL_ATTRIBUTE, "yes");
        report_free(report);
    }
    return true;
}

static bool calculate(const struct square_options *options, const struct input *inputs, struct error *err)
{
    struct cube **cubes = xcalloc(options->input_count, sizeof *cubes), *result = NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < options->input_count; i++) {
        cubes[i] = cube_read(inputs[i].report, err);
        ok = cubes[i] != NULL;
    }
    if (ok && !options->copy) {
        result = algebra_apply(&options->algebra, cubes, options->input_count, err);
        ok = result && mark_if_partial(result, inputs, options->input_count, err);
    }
    if (result && options->algebra.operation == ALGEBRA_DIFF)
        cube_set_attribute(result, DIFFERENCE_ATTRIBUTE, "yes");
    ok = ok && cube_write(result ? result : cubes[0], options->output, options->compress ? CUBE_ZLIB : CUBE_PLAIN, err);
    cube_free(result);
    for (size_t i = 0; i < options->input_count; i++)
        cube_free(cubes[i]);
    free(cubes);
    return ok;
}

static enum status act(const struct square_options *options, struct error *err)
{
    if (options->action == DONE)
        return SUCCESS;
    if (options->action == EXPORT_CHROME)
        return run_chrome_export(options, err) ? SUCCESS : FAILURE;
    struct input *inputs = xcalloc(options->input_count, sizeof *inputs);
    bool found = true;
    for (size_t i = 0; found && i < options->input_count; i++)
        found = input_find(options->inputs[i], options, &inputs[i], err);
    enum status status = FAILURE;
    if (found && options->action == START_CUBE)
        status = run_cube(inputs[0].report, options->verbose, err) ? SUCCESS : FAILURE;
    else if (found && options->action == APPLY_ALGEBRA)
        status = calculate(options, inputs, err) ? SUCCESS : FAILURE;
    else if (found && options->scaling)
        status = show_scaling(options, inputs, err) ? SUCCESS : FAILURE;
    else if (found)
        status = show(options, inputs, err);
    for (size_t i = 0; i < options->input_count; i++)
        input_free(&inputs[i]);
    free(inputs);
    return status;
}

int main(int argc, char **argv)
{
    struct square_options options;
    struct error err = {0};
    enum status status = options_parse(argc, argv, &options, &err) ? act(&options, &err) : BAD_USAGE;
    if ((fflush(stdout) != 0 || ferror(stdout)) && status != FAILURE) {
        error_errno(&err, "cannot write the output");
        status = FAILURE;
    }
    if ((status == FAILURE || status == BAD_USAGE) && err.message[0])
        complain("%s", say("%s", err.message));
    array_free(&options.questions);
    return status;
}
