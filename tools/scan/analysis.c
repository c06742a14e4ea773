#include "tools/scan/analysis.h"

#include "common/experiment.h"
#include "common/files.h"
#include "common/install.h"
#include "common/launch.h"
#include "common/ownership.h"
#include "common/progress.h"
#include "tools/command/command.h"
#include "tools/scan/job.h"

#include <unistd.h>

enum { LINGER_POLLS = 100, POLL_MICROSECONDS = 50 * 1000 };

static string_array scout_command(const struct scan_options *options, const char *path, const char *elsewhere,
                                  const char *mpi_library)
{
    string_array command = {0};
    const char *further = getenv("SCAN_ANALYZE_OPTS");
    command_add(&command, install_path("bin/scout"));
    if (isatty(STDERR_FILENO))
        command_add(&command, "--progress");
    if (options->skip_analysis)
        command_add(&command, "--convert-only");
    else if (further)
        command_add_split(&command, further);
    if (elsewhere)
        command_add(&command, "-o", elsewhere);
    if (mpi_library)
        command_add(&command, "--mpi", mpi_library);
    command_add(&command, path);
    return command;
}

bool analysis_check_options(struct error *err)
{
    if (!getenv("SCAN_ANALYZE_OPTS"))
        return true;
    string_array command = scout_command(&(struct scan_options){0}, "--version", NULL, NULL);
    char *answer;
    setenv(LAUNCH_ALONE, "1", 1);
    bool ok = command_run(&command, &answer) == 0 ||
              error_set(err, "in SCAN_ANALYZE_OPTS: %.*s", (int)strcspn(answer, "\n"), answer);
    unsetenv(LAUNCH_ALONE);
    free(answer);
    array_free(&command);
    return ok;
}

void analysis_print_command(const struct scan_options *options, const struct launch_line *line, const char *path)
{
    string_array alone = scout_command(options, path, NULL, NULL), parallel = launch_line_with(line, &alone);
    command_print(stdout, parallel.count ? &parallel : &alone);
    array_free(&parallel);
    array_free(&alone);
}

/* A launcher may put a label in front. */
static bool is_progress(const char *line)
{
    return strstr(line, "scout: " PROGRESS_MARK);
}

struct followed_file {
    int file;
    off_t done;
};

/* By pread, as the analyzer writes at the descriptor's position. A line that is not whole yet waits for next time. */
static void pass_on_progress(void *context)
{
    struct followed_file *followed = context;
    char text[4096];
    for (ssize_t length; (length = pread(followed->file, text, sizeof text, followed->done)) > 0;) {
        char *line = text;
        for (char *end; (end = memchr(line, '\n', (size_t)(text + length - line))); line = end + 1) {
            *end = '\0';
            if (is_progress(line))
                fprintf(stderr, "%s\n", line);
        }
        if (line == text && (size_t)length < sizeof text)
            return;
        followed->done += line == text ? length : line - text;
    }
}

/* On a terminal all the analyzer's messages show; in a batch job only its progress and its failure do. */
static struct ending run_scout(string_array *command, bool is_alone, const struct scan_options *options, int log)
{
    if (options->verbose)
        command_print(stderr, command);
    string_array variables = {0};
    if (is_alone)
        command_add(&variables, LAUNCH_ALONE "=1");
    struct child_setup setup = {
        .variables = &variables, .no_input = true, .output = log, .errors = isatty(STDERR_FILENO) ? 0 : log};
    struct followed_file followed = {.file = log};
    if (setup.errors && log != STDERR_FILENO) {
        setup.on_poll = pass_on_progress;
        setup.context = &followed;
    }
    struct ending ending = child_run(command, setup);
    if (setup.on_poll)
        pass_on_progress(&followed);
    array_free(&variables);
    return ending;
}

/* The log keeps the analyzer's lines alone: a launcher that is verbose prints the environment. */
static void read_back(FILE *said, FILE *log, bool shows)
{
    char *line = NULL;
    size_t size;
    rewind(said);
    while (getline(&line, &size, said) > 0) {
        if (log && (strstr(line, "scout: ") || strstr(line, "Analysed ")))
            fputs(line, log);
        if (shows && !is_progress(line))
            fputs(line, stderr);
    }
    free(line);
}

static bool is_worth_another_try(struct ending ending)
{
    return ending.status && ending.status != STATUS_USAGE && !ending.interrupted && !job_is_ending(ending);
}

/* With the MPI library that the run has just used. That of an earlier experiment may be anybody's file. */
static string_array launched_scout(const struct scan_options *options, const struct launch_line *line, const char *path)
{
    struct error ignored;
    char *note = path_join(path, EXPERIMENT_MPI_LIBRARY);
    char *library = options->analyse_only ? NULL : file_read(note, NULL, &ignored);
    string_array scout = scout_command(options, path, NULL, library && *library ? library : NULL);
    string_array words = launch_line_with(line, &scout);
    array_free(&scout);
    free(note);
    return words;
}

/* Writes the results to `elsewhere`, unless that is NULL. */
static struct ending analyse(const struct scan_options *options, const struct launch_line *line, const char *path,
                             const char *elsewhere)
{
    const char *place = elsewhere ? elsewhere : path;
    char *log_path = path_join(place, EXPERIMENT_ANALYSIS_LOG);
    FILE *log = fopen(log_path, ownership_holds(place, EXPERIMENT_ANALYSIS_LOG) ? "we" : "wxe"), *said = tmpfile();
    string_array alone = scout_command(options, path, elsewhere, NULL), parallel = {0};
    if (!elsewhere) /* other hosts do not see this one's temporary files */
        parallel = launched_scout(options, line, path);
    if (!elsewhere && !parallel.count && line->kind != LAUNCHER_NONE)
        complain("cannot start the analyzer with this launcher line; running it without a launcher");
    struct ending ending =
        run_scout(parallel.count ? &parallel : &alone, !parallel.count, options, said ? fileno(said) : STDERR_FILENO);
    bool lacks_room = ending.status == EXPERIMENT_STATUS_NO_ROOM;
    if (said)
        read_back(said, log, options->verbose || (ending.status && !lacks_room));
    if (lacks_room)
        complain("there is no room for the trace in %s", place);
    if (parallel.count && is_worth_another_try(ending) && !lacks_room) {
        complain("the analyzer failed under %s; trying it without a launcher", parallel.items[0]);
        ending = run_scout(&alone, true, options, STDERR_FILENO);
    }
    if (log)
        fclose(log);
    if (said)
        fclose(said);
    array_free(&parallel);
    array_free(&alone);
    free(log_path);
    return ending;
}

/* The archive may not fit on the experiment's disk. Returns the directory that has the results, or NULL. */
static char *analyse_elsewhere(const struct scan_options *options, const struct launch_line *line, const char *path)
{
    struct error err;
    char *elsewhere = temporary_directory("tarry", &err);
    if (!elsewhere)
        return NULL;
    complain("could not finish the experiment where it is; writing the results to %s", elsewhere);
    if (analyse(options, line, path, elsewhere).status == 0)
        return elsewhere;
    tree_remove(elsewhere, &err);
    free(elsewhere);
    return NULL;
}

/* Remote ranks may outlive their launcher by a moment, and a program may leave a measured child at work. */
static bool has_come_to_rest(const char *path)
{
    for (int poll = 0; poll < LINGER_POLLS; poll++) {
        if (!experiment_is_running(path))
            return true;
        usleep(POLL_MICROSECONDS);
    }
    return false;
}

static void remove_trace(const char *path)
{
    static const char *const files[] = {EXPERIMENT_ARCHIVE, EXPERIMENT_DEFINITIONS, EXPERIMENT_ANCHOR};
    char *results = ownership_results(path);
    struct error err;
    for (size_t i = 0; i < LENGTH(files); i++)
        if (!ownership_remove(results, files[i], &err))
            complain("%s", err.message);
    free(results);
}

void analysis_suggest(const char *reason, const char *name)
{
    string_array command = {0};
    command_add(&command, "square", name);
    command_suggest(reason, &command);
    array_free(&command);
}

static bool show_top(const struct scan_options *options, const char *name)
{
    string_array square = {0};
    command_add(&square, install_path("bin/square"), "-s", "--top", "--", name);
    if (options->verbose)
        command_print(stderr, &square);
    bool ok = child_run(&square, (struct child_setup){.no_input = true, .output = STDERR_FILENO}).status == 0;
    array_free(&square);
    return ok;
}

static bool show_further_jobs(const struct scan_options *options, const char *name)
{
    string_array jobs = experiment_list_jobs(name);
    bool ok = true;
    ARRAY_EACH (job, &jobs) {
        char *inner = path_join(name, *job);
        fputc('\n', stderr);
        bool is_shown = show_top(options, inner);
        if (is_shown && options->clean)
            remove_trace(inner);
        ok &= is_shown;
        free(inner);
    }
    string_array_free(&jobs);
    return ok;
}

bool analysis_run(const struct scan_options *options, const struct launch_line *line, const char *name,
                  const char *path)
{
    if (!has_come_to_rest(path)) {
        analysis_suggest("measured processes are still running; to analyse the run, then or now", name);
        return false;
    }
    struct ending ending = analyse(options, line, path, NULL);
    char *elsewhere =
        is_worth_another_try(ending) && !options->skip_analysis ? analyse_elsewhere(options, line, path) : NULL;
    if (!elsewhere && (ending.status || ending.interrupted)) {
        analysis_suggest("the analysis did not finish; to try again", name);
        return false;
    }
    if (options->skip_analysis) {
        analysis_suggest("the run is not analysed; to analyse it", name);
        return true;
    }
    /* A node's temporary files often go with the job. */
    struct error ignored;
    bool is_here = !elsewhere || ownership_adopt_report(path, elsewhere, &ignored);
    bool ok = show_top(options, is_here ? name : elsewhere);
    if (ok && options->clean && !elsewhere)
        remove_trace(path);
    free(elsewhere);
    return show_further_jobs(options, name) && ok;
}
