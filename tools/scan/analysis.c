#include "tools/scan/analysis.h"

#include "common/experiment.h"
#include "common/files.h"
#include "common/install.h"
#include "common/settings.h"
#include "tools/command/command.h"
#include "tools/scan/child.h"

#include <fcntl.h>
#include <unistd.h>

enum { LINGER_POLLS = 100, POLL_MICROSECONDS = 50 * 1000 };

static string_array scout_command(const struct options *options, const char *path, const char *elsewhere)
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
    command_add(&command, path);
    return command;
}

bool analysis_check_options(struct error *err)
{
    if (!getenv("SCAN_ANALYZE_OPTS"))
        return true;
    string_array command = scout_command(&(struct options){0}, "--version", NULL);
    char *answer;
    bool ok = command_run(&command, &answer) == 0 ||
              error_set(err, "in SCAN_ANALYZE_OPTS: %.*s", (int)strcspn(answer, "\n"), answer);
    free(answer);
    array_free(&command);
    return ok;
}

void analysis_print_command(const struct options *options, const struct launch_line *line, const char *path)
{
    string_array alone = scout_command(options, path, NULL), parallel = launch_line_with(line, &alone);
    command_print(stdout, parallel.count ? &parallel : &alone);
    array_free(&parallel);
    array_free(&alone);
}

/* On a terminal the analyzer's progress shows; in a batch job only its failure does. */
static struct ending run_scout(string_array *command, const struct options *options, int log)
{
    if (options->verbose)
        command_print(stderr, command);
    struct child_setup setup = {.no_input = true, .output = log, .errors = isatty(STDERR_FILENO) ? 0 : log};
    return child_run(command, setup);
}

static void show_log(const char *path)
{
    struct error ignored;
    char *text = file_read(path, NULL, &ignored);
    if (text)
        fputs(text, stderr);
    free(text);
}

static bool is_worth_another_try(struct ending ending)
{
    return ending.status && ending.status != STATUS_USAGE && !ending.interrupted;
}

/* Writes the results to `elsewhere`, unless that is NULL. */
static struct ending analyse(const struct options *options, const struct launch_line *line, const char *path,
                             const char *elsewhere)
{
    char *log_path = path_join(elsewhere ? elsewhere : path, EXPERIMENT_ANALYSIS_LOG);
    int file = open(log_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666), log = file < 0 ? STDERR_FILENO : file;
    string_array alone = scout_command(options, path, elsewhere), parallel = {0};
    if (!elsewhere) /* other hosts do not see this one's temporary files */
        parallel = launch_line_with(line, &alone);
    if (!elsewhere && !parallel.count && line->kind != LAUNCHER_NONE)
        complain("cannot start the analyzer with this launcher line; running it without a launcher");
    struct ending ending = run_scout(parallel.count ? &parallel : &alone, options, log);
    if (file >= 0 && (options->verbose || ending.status))
        show_log(log_path);
    /* Journals on the hosts' own disks are out of one process's reach. */
    if (parallel.count && is_worth_another_try(ending) && !*setting_text(SETTING_LDIR)) {
        complain("the analyzer failed under %s; trying it without a launcher", parallel.items[0]);
        ending = run_scout(&alone, options, STDERR_FILENO);
    }
    if (file >= 0)
        close(file);
    array_free(&parallel);
    array_free(&alone);
    free(log_path);
    return ending;
}

/* The archive may not fit on the experiment's disk. Returns the directory that has the results, or NULL. */
static char *analyse_elsewhere(const struct options *options, const struct launch_line *line, const char *path)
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
    static const char *const files[] = {EXPERIMENT_ANCHOR, EXPERIMENT_DEFINITIONS, EXPERIMENT_ARCHIVE};
    for (size_t i = 0; i < LENGTH(files); i++) {
        struct error err;
        char *file = path_join(path, files[i]);
        if (!tree_remove(file, &err))
            complain("%s", err.message);
        free(file);
    }
}

static void point_to_square(const char *reason, const char *name)
{
    string_array command = {0};
    command_add(&command, "square", name);
    fprintf(stderr, "scan: %s: ", reason);
    command_print(stderr, &command);
    array_free(&command);
}

bool analysis_run(const struct options *options, const struct launch_line *line, const char *name, const char *path)
{
    if (!has_come_to_rest(path)) {
        point_to_square("measured processes are still running; to analyse the run, then or now", name);
        return false;
    }
    struct ending ending = analyse(options, line, path, NULL);
    char *elsewhere =
        is_worth_another_try(ending) && !options->skip_analysis ? analyse_elsewhere(options, line, path) : NULL;
    if (!elsewhere && (ending.status || ending.interrupted)) {
        point_to_square("the analysis did not finish, but the recording is kept; to try again", name);
        return false;
    }
    if (options->skip_analysis) {
        point_to_square("the recording is complete; to analyse it", name);
        return true;
    }
    string_array square = {0};
    command_add(&square, install_path("bin/square"), "-s", "--top", "--", elsewhere ? elsewhere : name);
    if (options->verbose)
        command_print(stderr, &square);
    bool ok = child_run(&square, (struct child_setup){.no_input = true, .output = STDERR_FILENO}).status == 0;
    array_free(&square);
    if (ok && options->clean && !elsewhere)
        remove_trace(path);
    free(elsewhere);
    return ok;
}
