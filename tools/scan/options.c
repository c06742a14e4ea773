#include "tools/scan/options.h"

#include "common/settings.h"
#include "tools/command/command.h"
#include "tools/scan/variables.h"

#include <getopt.h>

static const char help[] = "Usage: scan [OPTION...] [LAUNCHER [ARGUMENT...]] PROGRAM [ARGUMENT...]\n"
                           "Runs a program as typed, records and analyses the run, and prints the top finding.\n"
                           "\n"
                           "  -t                  record a trace (the default)\n"
                           "  -s                  keep only a call-path summary\n"
                           "  -q                  record nothing, unless -t or -s is given too\n"
                           "  -a                  do not run; analyse the existing experiment\n"
                           "  -e DIR              the experiment directory\n"
                           "  -f FILE             leave out the functions that this filter file names\n"
                           "  -m LIST             record these counters\n"
                           "  --from S, --to S    trace only between these seconds of the run; totals cover all of it\n"
                           "  -l FILE             wait while FILE exists\n"
                           "  -n                  only print the commands\n"
                           "  -v                  print the commands, and what the analyzer says\n"
                           "  -h, --help          print this help\n"
                           "  --version           print the version\n";

enum { VERSION = 256, FROM, TO };
static const struct option long_options[] = {{"help", no_argument, NULL, 'h'},
                                             {"version", no_argument, NULL, VERSION},
                                             {"from", required_argument, NULL, FROM},
                                             {"to", required_argument, NULL, TO},
                                             {0}};

static void print_help(void)
{
    printf("%s\nSettings:\n", help);
    for (const struct setting_description *setting = settings; setting < settings + SETTING_COUNT; setting++)
        printf("  %s=%s\n      %s\n", setting->variable, setting->fallback, setting->help);
}

static bool switch_is_on(const char *variable)
{
    const char *text = getenv(variable);
    bool on = false;
    if (text && *text && !parse_switch(text, &on)) {
        complain("%s is '%s', but must be 1 or 0", variable, text);
        exit(STATUS_USAGE);
    }
    return on;
}

/* A trace yields all that a summary does, so it wins where both are asked for. */
static enum recording choose_recording(bool trace, bool summary, bool quiet)
{
    if (trace || summary || quiet)
        return trace ? RECORD_TRACE : summary ? RECORD_SUMMARY : RECORD_NOTHING;
    if (switch_is_on("EPK_TRACE"))
        return RECORD_TRACE;
    if (setting_on(SETTING_SUMMARY))
        return RECORD_SUMMARY;
    if (setting_on(SETTING_TRACE))
        return RECORD_TRACE;
    return getenv("EPK_SUMMARY") ? RECORD_NOTHING : RECORD_SUMMARY;
}

static _Noreturn void refuse_option(int kind, const char *word)
{
    if (kind == ':' && optopt > VERSION)
        complain("option %s needs a value", word);
    else if (kind == ':')
        complain("option -%c needs a value", optopt);
    else if (optopt && !starts_with(word, "--"))
        complain("unknown option -%c; `scan -h` lists the options", optopt);
    else
        complain("unknown option %s; `scan -h` lists the options", word);
    exit(STATUS_USAGE);
}

static void set_bound(enum setting setting, const char *option, const char *value)
{
    struct error err;
    char *assignment = xformat("%s=%s", settings[setting].variable, value);
    if (!*value || !settings_check(assignment, &err)) {
        complain("%s is '%s', but must be seconds, such as 600 or 2.5", option, value);
        exit(STATUS_USAGE);
    }
    putenv(assignment);
}

static void check_window(const struct scan_options *options, bool has_end)
{
    uint64_t from = setting_nanoseconds(SETTING_TRACE_FROM), to = setting_nanoseconds(SETTING_TRACE_TO);
    const char *fault = (to || has_end) && to <= from ? "--to must be later than --from"
                        : (from || to) && options->recording == RECORD_SUMMARY
                            ? "--from and --to say when to trace, and a summary has no trace"
                            : NULL;
    if (fault) {
        complain("%s", fault);
        exit(STATUS_USAGE);
    }
}

struct scan_options options_read(int argc, char **argv)
{
    struct scan_options options = {0};
    bool trace = false, summary = false, quiet = false, has_end = false;
    for (int option; (option = getopt_long(argc, argv, "+:tsqae:f:m:l:nvhR:M:P:LD:", long_options, NULL)) != -1;) {
        trace |= option == 't';
        summary |= option == 's';
        quiet |= option == 'q';
        options.analyse_only |= option == 'a';
        options.dry |= option == 'n';
        options.verbose |= option == 'v';
        switch (option) {
        case 'e':
        case 'f':
        case 'm':
            if (!*optarg) {
                optopt = option;
                refuse_option(':', "");
            }
            setenv(option == 'e' ? "EPK_DIRECTORY" : option == 'f' ? "EPK_FILTER" : "EPK_METRICS", optarg, 1);
            break;
        case FROM:
            set_bound(SETTING_TRACE_FROM, "--from", optarg);
            break;
        case TO:
            set_bound(SETTING_TRACE_TO, "--to", optarg);
            has_end = true;
            break;
        case 'l':
            options.lock_file = optarg;
            break;
        case 'R':
        case 'M':
        case 'P':
            complain("-%c is ignored: scan makes one run, not a series", option);
            break;
        case 'L':
        case 'D':
            complain("-%c is not offered: scan has no presets and no multi-run files", option);
            exit(STATUS_USAGE);
        case 'h':
            print_help();
            exit(EXIT_SUCCESS);
        case VERSION:
            puts("scan (Tarry) " TARRY_VERSION);
            exit(EXIT_SUCCESS);
        case ':':
        case '?':
            refuse_option(option, argv[optind - 1]);
        }
    }
    struct error err;
    if (!variables_adopt(&err)) {
        complain("%s", err.message);
        exit(STATUS_USAGE);
    }
    array_append(&options.words, argv + optind, (size_t)(argc - optind));
    if (!options.words.count && !(options.analyse_only && *setting_text(SETTING_DIRECTORY))) {
        complain("no program given; try `scan mpirun -np 4 ./app`, or `scan -h`");
        exit(STATUS_USAGE);
    }
    options.recording = choose_recording(trace, summary, quiet);
    check_window(&options, has_end);
    setenv("EPK_TRACE", options.recording == RECORD_TRACE ? "1" : "0", 1);
    setenv("EPK_SUMMARY", options.recording == RECORD_SUMMARY ? "1" : "0", 1);
    const char *analyzer = getenv("SCAN_TRACE_ANALYZER");
    options.skip_analysis = analyzer && !strcmp(analyzer, "none");
    options.overwrite = switch_is_on("SCAN_OVERWRITE");
    options.clean = switch_is_on("SCAN_CLEAN");
    return options;
}
