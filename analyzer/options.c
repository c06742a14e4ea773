#include "analyzer/options.h"

#include <getopt.h>
#include <limits.h>

const char scout_help[] =
    "Usage: [mpirun -np M] scout [OPTION]... EXPERIMENT|ANCHOR.otf2\n"
    "Find the wait states in a trace and their causes, and write trace.cubex and trace.stat.\n"
    "Any number of ranks will do. An experiment's journals are first turned into its trace.\n"
    "\n"
    "  -o, --output DIR      write to DIR, and leave the experiment as it is\n"
    "  --pattern FILE.so     also look for a pattern of your own; may be repeated\n"
    "  --skip METRIC,...     leave out these wait states, and the needs behind them\n"
    "  --what-if CHANGES     also replay the run with these changes; may be repeated\n"
    "  --time-correct        correct timestamps, even if no clock violation exceeds 50 us\n"
    "  --no-time-correct     never correct them\n"
    "  --no-statistics       write no trace.stat\n"
    "  --no-critical-path    leave out the critical path and the performance impact\n"
    "  --no-rootcause        leave out the delay costs and the causes of waits\n"
    "  --single-pass         leave out both\n"
    "  --convert-only        finish the experiment's trace, and do not analyse it\n"
    "  --chrome FILE         export the trace for Perfetto, and do not analyse it\n"
    "  --from S, --to S      analyse (with -o) or export only this part, in seconds from the start\n"
    "  --steps A-B           analyse (with -o) only these steps of the main loop, counted from 0\n"
    "  --ranks LIST          export, or draw in the timeline (with -o), only these ranks, such as 0-3,7\n"
    "  --mpi LIBRARY         the launcher's MPI library, where it is not found\n"
    "  --progress            show progress, also where a launcher hides the terminal\n"
    "  -v, --verbose         say what each step took\n"
    "  -h, --help            show this help\n"
    "  --version             show the version\n";

enum {
    PATTERN = UCHAR_MAX + 1,
    SKIP,
    WHAT_IF,
    CORRECT,
    NO_CORRECT,
    STATISTICS,
    NO_STATISTICS,
    PATH,
    NO_PATH,
    CAUSES,
    NO_CAUSES,
    SINGLE_PASS,
    CONVERT,
    CHROME,
    FROM,
    TO,
    STEPS,
    RANKS,
    MPI_LIBRARY,
    PROGRESS,
    VERSION
};

static const struct option long_options[] = {
    {"output", required_argument, NULL, 'o'},
    {"pattern", required_argument, NULL, PATTERN},
    {"skip", required_argument, NULL, SKIP},
    {"what-if", required_argument, NULL, WHAT_IF},
    {"time-correct", no_argument, NULL, CORRECT},
    {"no-time-correct", no_argument, NULL, NO_CORRECT},
    {"statistics", no_argument, NULL, STATISTICS},
    {"no-statistics", no_argument, NULL, NO_STATISTICS},
    {"critical-path", no_argument, NULL, PATH},
    {"no-critical-path", no_argument, NULL, NO_PATH},
    {"rootcause", no_argument, NULL, CAUSES},
    {"no-rootcause", no_argument, NULL, NO_CAUSES},
    {"single-pass", no_argument, NULL, SINGLE_PASS},
    {"convert-only", no_argument, NULL, CONVERT},
    {"chrome", required_argument, NULL, CHROME},
    {"from", required_argument, NULL, FROM},
    {"to", required_argument, NULL, TO},
    {"steps", required_argument, NULL, STEPS},
    {"ranks", required_argument, NULL, RANKS},
    {"mpi", required_argument, NULL, MPI_LIBRARY},
    {"progress", no_argument, NULL, PROGRESS},
    {"verbose", no_argument, NULL, 'v'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, VERSION},
    {0},
};

static void apply(struct scout_options *options, int option)
{
    switch (option) {
    case 'o':
        options->output = optarg;
        break;
    case PATTERN:
        array_push(&options->pattern_files, optarg);
        break;
    case SKIP:
        array_push(&options->skipped, optarg);
        break;
    case WHAT_IF:
        array_push(&options->what_ifs, optarg);
        break;
    case CORRECT:
    case NO_CORRECT:
        options->correction = option == CORRECT ? PEARL_CORRECT_ALWAYS : PEARL_CORRECT_NEVER;
        break;
    case STATISTICS:
    case NO_STATISTICS:
        options->statistics = option == STATISTICS;
        break;
    case PATH:
    case NO_PATH:
        options->critical_path = option == PATH;
        break;
    case CAUSES:
    case NO_CAUSES:
        options->root_causes = option == CAUSES;
        break;
    case SINGLE_PASS:
        options->critical_path = options->root_causes = false;
        break;
    case CONVERT:
        options->action = SCOUT_CONVERT;
        break;
    case CHROME:
        options->action = SCOUT_EXPORT;
        options->chrome.file = optarg;
        break;
    case FROM:
        options->chrome.from = optarg;
        break;
    case TO:
        options->chrome.to = optarg;
        break;
    case STEPS:
        options->steps = optarg;
        break;
    case RANKS:
        options->rank_list = optarg;
        break;
    case MPI_LIBRARY:
        options->mpi_library = optarg;
        break;
    case PROGRESS:
        options->progress = true;
        break;
    case 'v':
        options->verbose = true;
        break;
    default:
        options->action = option == 'h' ? SCOUT_HELP : SCOUT_VERSION;
    }
}

static bool check_part(struct scout_options *options, struct error *err)
{
    if (options->rank_list && !rank_set_parse(&options->ranks, options->rank_list))
        return error_set(err, "--ranks takes a list such as 0-3,7, not '%s'", options->rank_list);
    if (options->chrome.file)
        return !options->steps || error_set(err, "--chrome takes --from and --to, but not --steps");
    if (!ana_parse_part(options->chrome.from, options->chrome.to, options->steps, &options->part, err))
        return false;
    return (options->part.kind == ANA_WHOLE_TRACE && !options->rank_list) ||
           (options->output && options->action == SCOUT_ANALYSE) ||
           error_set(
               err,
               "--from, --to, --steps and --ranks are for an analysis with -o DIR, as the experiment's own report is "
               "that of the whole run");
}

bool scout_parse_options(int argc, char **argv, struct scout_options *options, struct error *err)
{
    *options = (struct scout_options){.action = SCOUT_ANALYSE,
                                      .correction = PEARL_CORRECT_IF_NEEDED,
                                      .statistics = true,
                                      .critical_path = true,
                                      .root_causes = true};
    opterr = 0;
    for (int option; (option = getopt_long(argc, argv, ":o:vh", long_options, NULL)) != -1;) {
        if (option == ':')
            return error_set(err, "%s needs a value", argv[optind - 1]);
        if (option == '?' && optopt && optopt <= UCHAR_MAX)
            return error_set(err, "unknown option -%c; see scout --help", optopt);
        if (option == '?')
            return error_set(err, "unknown option %s; see scout --help", argv[optind - 1]);
        apply(options, option);
        if (scout_only_prints(options->action))
            return true;
    }
    if (!check_part(options, err))
        return false;
    if (optind == argc)
        return error_set(err, "name an experiment or a trace; see scout --help");
    options->input = argv[optind];
    return optind + 1 == argc || error_set(err, "unexpected argument %s: scout takes one trace", argv[optind + 1]);
}
