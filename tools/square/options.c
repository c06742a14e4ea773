#include "tools/square/options.h"
#include "common/array.h"

#include <getopt.h>

static const char help[] =
    "Usage: square [OPTION...] EXPERIMENT|REPORT.cubex\n"
    "Lists where a run loses time, the largest gain first, and writes and opens a page to explore it.\n"
    "\n"
    "  -s                  start no viewer\n"
    "  -F                  run the analysis anew\n"
    "  -o FILE             write the page, or a new report, to FILE\n"
    "  -v                  print the commands that square runs\n"
    "  --top               only the verdict and the first finding\n"
    "  --findings N        show N findings in full\n"
    "  --all               leave nothing out; also lists each wait with its causes\n"
    "  --region NAME       only this region and what it calls; wildcards work\n"
    "  --from S, --to S    only this part of the run, in seconds from its start\n"
    "  --steps A-B         only these steps of the main loop, counted from 0\n"
    "  --ranks LIST        with -o: draw only these ranks in the timeline, such as 0-3,7\n"
    "  --source            put the files of the hot code into the page, with the time of each line\n"
    "  --what-if CHANGES   replay the run with changes, such as 'balance=react,faster=diffuse:2'; may be repeated.\n"
    "                      balance=REGION, balance_each_step=REGION, faster=REGION:FACTOR,\n"
    "                      remove_barrier=FILE:LINE, wait_later=FILE:LINE, network=ideal or LATENCY:BANDWIDTH\n"
    "  --flat, --tree      the flat profile, or the call tree\n"
    "  --metric NAME       their metric, in place of time; with --csv, the only one\n"
    "  --metrics           the metric tree with totals\n"
    "  --json, --csv       findings, or values, for scripts\n"
    "  --fail-above PCT    exit with 3 if a finding would gain more than PCT % of the run,\n"
    "                      or with --diff if B takes more than PCT % longer\n"
    "  --cube              open the report in Cube's own GUI\n"
    "  --diff A B          what got better and worse from A to B\n"
    "  --scaling RUN...    the speed-up over runs of several sizes, and the call paths that limit it\n"
    "  --weak              with --scaling: the problem grows with the ranks and threads\n"
    "  --algebra diff|merge|mean|cut REPORT... -o NEW.cubex\n"
    "                      cut keeps --region NAME, and folds --prune NAME into its caller\n"
    "  --compress          write the new report with zlib; alone, copies one to -o\n"
    "  --chrome FILE [--from SECONDS] [--to SECONDS] [--ranks LIST]\n"
    "                      export the trace for Perfetto\n"
    "  -h, --help, --version\n";

enum {
    ACTION = 256, /* plus an enum square_action */
    TOP = ACTION + ACTION_COUNT,
    ALL,
    FINDINGS,
    REGION,
    WHAT_IF,
    METRIC,
    FAIL_ABOVE,
    DIFF,
    SCALING,
    WEAK,
    PRUNE,
    COMPRESS,
    SOURCE,
    FROM,
    TO,
    STEPS,
    RANKS,
    VERSION,
    OPTION_COUNT
};

static const struct option long_options[] = {
    {"json", no_argument, NULL, ACTION + SHOW_JSON},
    {"csv", no_argument, NULL, ACTION + SHOW_CSV},
    {"flat", no_argument, NULL, ACTION + SHOW_FLAT},
    {"tree", no_argument, NULL, ACTION + SHOW_TREE},
    {"metrics", no_argument, NULL, ACTION + SHOW_METRICS},
    {"cube", no_argument, NULL, ACTION + START_CUBE},
    {"chrome", required_argument, NULL, ACTION + EXPORT_CHROME},
    {"algebra", required_argument, NULL, ACTION + APPLY_ALGEBRA},
    {"top", no_argument, NULL, TOP},
    {"all", no_argument, NULL, ALL},
    {"findings", required_argument, NULL, FINDINGS},
    {"region", required_argument, NULL, REGION},
    {"what-if", required_argument, NULL, WHAT_IF},
    {"metric", required_argument, NULL, METRIC},
    {"fail-above", required_argument, NULL, FAIL_ABOVE},
    {"diff", no_argument, NULL, DIFF},
    {"scaling", no_argument, NULL, SCALING},
    {"weak", no_argument, NULL, WEAK},
    {"prune", required_argument, NULL, PRUNE},
    {"compress", no_argument, NULL, COMPRESS},
    {"source", no_argument, NULL, SOURCE},
    {"from", required_argument, NULL, FROM},
    {"to", required_argument, NULL, TO},
    {"steps", required_argument, NULL, STEPS},
    {"ranks", required_argument, NULL, RANKS},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, VERSION},
    {0},
};

/* Job scripts written for Scalasca go on working. */
static const char *why_ignored(int option)
{
    switch (option) {
    case 'f':
    case 'c':
    case 'x':
        return "there is no scoring step, as hot functions are throttled during the run; scan -f takes a filter";
    case 'n':
        return "idle threads are a metric of their own, and 'execution' is the time without them";
    case 'C':
        return "a report is always checked as it is read";
    default:
        return "there are no multi-run experiments; --algebra mean and --algebra merge combine reports";
    }
}

static bool parse_number(const char *option, const char *suffix, double least, double *number, struct error *err)
{
    char *end;
    *number = strtod(optarg, &end);
    return (end != optarg && (!*end || strcmp(end, suffix) == 0) && *number >= least && *number < 1e9) ||
           error_set(err, "%s takes a number from %g, not '%s'", option, least, say("%s", optarg));
}

static const char *name_of(enum square_action action)
{
    const struct option *option = long_options;
    while (option->name && option->val != ACTION + (int)action)
        option++;
    return option->name;
}

static bool parse_action(enum square_action action, struct square_options *options, struct error *err)
{
    static const char *const operations[] = {
        [ALGEBRA_DIFF] = "diff", [ALGEBRA_MERGE] = "merge", [ALGEBRA_MEAN] = "mean", [ALGEBRA_CUT] = "cut"};
    if (options->action != SHOW_LISTING && options->action != action)
        return error_set(err, "--%s and --%s do not go together", name_of(options->action), name_of(action));
    options->action = action;
    if (action == EXPORT_CHROME)
        options->chrome = optarg;
    if (action != APPLY_ALGEBRA)
        return true;
    for (size_t i = 0; i < LENGTH(operations); i++)
        if (strcmp(optarg, operations[i]) == 0) {
            options->algebra.operation = i;
            return true;
        }
    return error_set(err, "--algebra takes diff, merge, mean or cut, not '%s'", say("%s", optarg));
}

static bool parse_option(int option, struct square_options *options, struct error *err)
{
    const char **texts[OPTION_COUNT] = {
        ['o'] = &options->output,          [REGION] = &options->region, [METRIC] = &options->metric,
        [PRUNE] = &options->algebra.prune, [FROM] = &options->from,     [TO] = &options->to,
        [RANKS] = &options->ranks,         [STEPS] = &options->steps};
    bool *switches[OPTION_COUNT] = {
        ['s'] = &options->no_viewer,   ['F'] = &options->reanalyse, ['v'] = &options->verbose,
        [DIFF] = &options->compare,    [SOURCE] = &options->source, [COMPRESS] = &options->compress,
        [SCALING] = &options->scaling, [WEAK] = &options->weak};
    double number = 0;
    bool ok = true;
    if (texts[option]) {
        *texts[option] = optarg;
    } else if (switches[option]) {
        *switches[option] = true;
    } else if (option >= ACTION && option < ACTION + ACTION_COUNT) {
        ok = parse_action(option - ACTION, options, err);
    } else if (option == TOP || option == ALL) {
        options->length = option == TOP ? LISTING_TOP : LISTING_ALL;
    } else if (option == WHAT_IF) {
        array_push(&options->questions, optarg);
    } else if (option == FINDINGS) {
        ok = parse_number("--findings", "", 1, &number, err);
        options->findings = ok ? (size_t)number : 0;
    } else if (option == FAIL_ABOVE) {
        ok = parse_number("--fail-above", "%", 0, &number, err);
        options->fail_above = number / 100;
    } else {
        complain("ignoring Scalasca's -%c: %s", option, why_ignored(option));
    }
    return ok;
}

static bool check_algebra(const struct square_options *options, struct error *err)
{
    enum algebra_operation operation = options->algebra.operation;
    if (!options->output)
        return error_set(err, "name the new report with -o");
    if ((options->copy || operation == ALGEBRA_CUT) && options->input_count != 1)
        return error_set(err, "%s takes one report", options->copy ? "--compress" : "--algebra cut");
    if (!options->copy && operation == ALGEBRA_DIFF && options->input_count != 2)
        return error_set(err, "--algebra diff takes two reports");
    if ((operation == ALGEBRA_CUT) != (options->region || options->algebra.prune))
        return error_set(err,
                         "--region and --prune say where to cut: --algebra cut needs one, and the others take none");
    return true;
}

static bool check_scaling(const struct square_options *options, struct error *err)
{
    const char *other = options->compress                                                 ? "compress"
                        : options->metric                                                 ? "metric"
                        : options->action != SHOW_LISTING && options->action != SHOW_JSON ? name_of(options->action)
                        : options->compare                                                ? "diff"
                        : options->questions.count                                        ? "what-if"
                        : options->fail_above >= 0                                        ? "fail-above"
                        : options->region                                                 ? "region"
                        : options->source                                                 ? "source"
                        : options->from                                                   ? "from"
                        : options->to                                                     ? "to"
                        : options->steps                                                  ? "steps"
                        : options->ranks                                                  ? "ranks"
                                                                                          : NULL;
    if (other)
        return error_set(err, "--scaling and --%s do not go together", other);
    return options->input_count > 1 || error_set(err, "--scaling takes two or more experiments or reports");
}

static bool check(const struct square_options *options, struct error *err)
{
    bool reports_findings = options->action == SHOW_LISTING || options->action == SHOW_JSON;
    if (options->weak && !options->scaling)
        return error_set(err, "--weak belongs to --scaling");
    if (options->scaling && !check_scaling(options, err))
        return false;
    if (!options->input_count)
        return error_set(err, "name an experiment directory or a .cubex report; --help tells more");
    if (options->action == EXPORT_CHROME && options->steps)
        return error_set(err, "--chrome takes --from and --to, but not --steps");
    if (options->ranks && options->action != EXPORT_CHROME &&
        (options->action != SHOW_LISTING || !options->output || options->compare))
        return error_set(err, "--ranks belongs to --chrome, or to the timeline of a page that -o names");
    if (options_ask_for_part(options) && (options->compare || options->action == APPLY_ALGEBRA))
        return error_set(err, "--from, --to and --steps go with neither --diff nor --algebra");
    if (!reports_findings && (options->compare || options->fail_above >= 0))
        return error_set(err, "%s goes only with the listing or --json", options->compare ? "--diff" : "--fail-above");
    if (options->questions.count &&
        (!reports_findings || options->compare || options->region || options->output || options->fail_above >= 0))
        return error_set(err, "--what-if goes with no other view than --json");
    if (options->source && (options->action != SHOW_LISTING || options->compare || options->questions.count))
        return error_set(err, "--source belongs to the page of one run, and none is written here");
    if (options->source && !options->output && (options->region || options_ask_for_part(options)))
        return error_set(err, "--source belongs to the page of one run, and none is written here; -o may name one");
    if (options->action == APPLY_ALGEBRA)
        return check_algebra(options, err);
    if (options->algebra.prune || options->compress)
        return error_set(err, "%s belongs to --algebra", options->compress ? "--compress" : "--prune");
    if (options->output && options->action != SHOW_LISTING)
        return error_set(err, "-o names a page or a new report, and --%s writes neither", name_of(options->action));
    const char *ending = options->output ? strrchr(options->output, '.') : NULL;
    if (ending && strcmp(ending, ".cubex") == 0)
        return error_set(err, "-o names the page here; a new report such as %s comes from --algebra", options->output);
    if (options->metric && options->action == SHOW_JSON)
        return error_set(err, "--metric goes with --flat, --tree or --csv");
    if (!options->scaling && options->input_count != (options->compare ? 2U : 1U))
        return error_set(err, options->compare ? "--diff takes two experiments or reports"
                                               : "name only one experiment or report, or compare two with --diff, "
                                                 "or several sizes with --scaling");
    return true;
}

bool options_parse(int argc, char **argv, struct square_options *options, struct error *err)
{
    *options = (struct square_options){.fail_above = -1};
    for (int option; (option = getopt_long(argc, argv, ":sFo:vhf:c:nC:x:S:T:AI", long_options, NULL)) != -1;) {
        if (option == 'h' || option == VERSION) {
            fputs(option == 'h' ? help : "square (Tarry) " TARRY_VERSION "\n", stdout);
            options->action = DONE;
            return true;
        }
        const char *word = optopt > 0 && optopt < ACTION ? say("-%c", optopt) : say("%s", argv[optind - 1]);
        if (option == '?' || option == ':')
            return error_set(err, option == ':' ? "%s needs a value" : "unknown option %s; --help lists the options",
                             word);
        if (!parse_option(option, options, err))
            return false;
    }
    options->inputs = argv + optind;
    options->input_count = argc - optind;
    options->algebra.root = options->region;
    options->copy = options->compress && options->action == SHOW_LISTING;
    if (options->action == SHOW_LISTING && (options->copy || options->metric))
        options->action = options->copy ? APPLY_ALGEBRA : SHOW_FLAT;
    return check(options, err);
}
