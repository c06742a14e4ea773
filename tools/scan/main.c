/* scan - runs a program under measurement, then has the run analysed. */
#include "common/experiment.h"
#include "common/filter.h"
#include "common/install.h"
#include "common/settings.h"
#include "tools/command/command.h"
#include "tools/scan/analysis.h"
#include "tools/scan/directory.h"
#include "tools/scan/handover.h"

#include <unistd.h>

static int fail(const struct error *err)
{
    complain("%s", err->message);
    return EXIT_FAILURE;
}

static int check_program(const char *name, bool may_be_here)
{
    char *path = program_find(name);
    int status = path || (may_be_here && !strchr(name, '/') && access(name, X_OK) == 0) ? 0 : program_complain(name);
    free(path);
    return status;
}

/* Only where the line leaves no doubt; otherwise the launcher will tell. */
static int check_line(const struct launch_line *line)
{
    const char *ranks = getenv(getenv("MPI_LOCALNRANKS") ? "PMI_SIZE" : "OMPI_COMM_WORLD_SIZE");
    if (line->kind == LAUNCHER_NONE && ranks && strtol(ranks, NULL, 10) > 1) {
        complain("scan goes in front of the launcher, as in: scan mpirun -np %s %s", ranks, line->words.items[0]);
        return STATUS_USAGE;
    }
    int status = check_program(line->words.items[0], false);
    if (!status && line->kind != LAUNCHER_NONE && line->words.count == line->launcher + 1) {
        complain("no program follows %s", line->words.items[line->launcher]);
        return STATUS_USAGE;
    }
    ARRAY_EACH (application, &line->applications)
        if (!status && line->is_understood && !line->runs_elsewhere)
            status = check_program(line->words.items[application->program], true);
    return status;
}

static int check_settings(void)
{
    struct error err;
    if (!handover_check(&err))
        return fail(&err);
    if (*setting_text(SETTING_FILTER)) {
        struct filter *filter = filter_load(setting_text(SETTING_FILTER), &err);
        if (!filter)
            return fail(&err);
        filter_free(filter);
    }
    if (!*setting_text(SETTING_METRICS))
        return 0;
    string_array command = {0};
    command_add(&command, install_path("libexec/tarry/check-counters"), setting_text(SETTING_METRICS));
    int status = command_run(&command, NULL);
    array_free(&command);
    return status;
}

/* The experiment keeps the filter that it was recorded with. */
static bool copy_filter(const struct directory *directory, struct error *err)
{
    if (!*setting_text(SETTING_FILTER))
        return true;
    size_t size;
    char *text = file_read(setting_text(SETTING_FILTER), &size, err);
    char *copy = path_join(directory->path, EXPERIMENT_FILTER);
    bool ok = text && file_write(copy, text, size, err);
    setenv("EPK_FILTER", copy, 1);
    free(copy);
    free(text);
    return ok;
}

/* With no launcher, the program is measured even if it never calls MPI or OpenMP; a script is only a wrapper. */
static void set_target(const struct launch_line *line)
{
    bool is_named = line->kind == LAUNCHER_NONE && (!line->is_script || getenv("SCAN_TARGET"));
    char *path = is_named ? program_find(line->program) : NULL;
    char *real = path ? realpath(path, NULL) : NULL;
    if (real)
        setenv("EPK_TARGET", real, 1);
    else
        unsetenv("EPK_TARGET");
    free(real);
    free(path);
}

static void print_launch(FILE *stream, const struct handover *handover)
{
    string_array words = {0};
    command_add(&words, "env");
    for (char **entry = environ; *entry; entry++)
        if (starts_with(*entry, "EPK_"))
            command_add(&words, *entry);
    array_append(&words, handover->variables.items, handover->variables.count);
    array_append(&words, handover->command.items, handover->command.count);
    command_print(stream, &words);
    array_free(&words);
}

static bool has_journals(const struct directory *directory)
{
    string_array processes = {0};
    struct error ignored;
    char *journals = path_join(directory->path, EXPERIMENT_JOURNALS);
    bool any = directory_list(journals, &processes, &ignored) && processes.count;
    string_array_free(&processes);
    free(journals);
    return any;
}

static int measure(const struct options *options, const struct launch_line *line, const char *name, bool exact)
{
    struct directory directory;
    struct error err;
    child_take_signals();
    if (!directory_claim(&directory, name, exact, options->overwrite, &err))
        return fail(&err);
    setenv("EPK_DIRECTORY", directory.path, 1);
    if (!copy_filter(&directory, &err) || !directory_note_launch(&directory, &line->words, NULL, &err)) {
        directory_abandon(&directory);
        return fail(&err);
    }
    struct handover handover = handover_prepare(line);
    if (options->verbose)
        print_launch(stderr, &handover);
    struct child_setup setup = {.variables = &handover.variables, .heartbeat = directory.heartbeat};
    struct ending ending = child_run(&handover.command, setup);
    unlink(directory.heartbeat);

    if (!path_exists(directory.path, EXPERIMENT_LOG)) {
        complain("%s was removed during the run, so there is nothing to analyse", directory.name);
    } else if (!has_journals(&directory)) {
        complain("nothing was recorded in %s: %s", directory.name,
                 ending.status ? "the run failed before the measurement began"
                               : "no process called MPI_Init, started OpenMP threads or was built with skin");
        directory_abandon(&directory);
    } else {
        if (!directory_note_launch(&directory, &line->words, &ending, &err))
            fail(&err);
        analysis_run(options, line, directory.name, directory.path);
    }
    return ending.status;
}

static int analyse_again(const struct options *options, const struct launch_line *line, const char *name)
{
    struct error err;
    char *path = realpath(name, NULL);
    if (!path) {
        error_errno(&err, "cannot analyse %s", name);
        return fail(&err);
    }
    bool ok = path_exists(path, EXPERIMENT_ANCHOR) || path_exists(path, EXPERIMENT_JOURNALS);
    if (!ok)
        complain("cannot analyse %s: it holds no trace", name);
    child_take_signals();
    ok = ok && analysis_run(options, line, name, path);
    free(path);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int print_commands(const struct options *options, const struct launch_line *line, const char *name)
{
    if (options->recording == RECORD_NOTHING && !options->analyse_only) {
        command_print(stdout, &line->words);
        return EXIT_SUCCESS;
    }
    char *here = get_current_dir_name(), *path = *name == '/' || !here ? xstrdup(name) : path_join(here, name);
    setenv("EPK_DIRECTORY", path, 1);
    if (!options->analyse_only) {
        struct handover handover = handover_prepare(line);
        print_launch(stdout, &handover);
    }
    analysis_print_command(options, line, path);
    free(path);
    free(here);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    if (argc > 2 && !strcmp(argv[1], HANDOVER_AGENT_OPTION))
        handover_start_rank(argv + 2);
    struct options options = options_read(argc, argv);
    struct launch_line line = launch_line_read(&options.words);
    bool exact = *setting_text(SETTING_DIRECTORY);
    const char *name = exact ? setting_text(SETTING_DIRECTORY)
                             : launch_line_experiment(&line, options.recording == RECORD_SUMMARY ? "sum" : "trace");
    struct error err;
    if (!analysis_check_options(&err))
        return fail(&err);
    if (!options.analyse_only) {
        int status = options.dry ? 0 : check_line(&line);
        if (status || (status = check_settings()))
            return status;
        set_target(&line);
    }
    if (options.dry)
        return print_commands(&options, &line, name);
    while (options.lock_file && access(options.lock_file, F_OK) == 0)
        sleep(1);
    if (options.analyse_only)
        return analyse_again(&options, &line, name);
    if (options.recording == RECORD_NOTHING)
        command_exec(&line.words);
    return measure(&options, &line, name, exact);
}
