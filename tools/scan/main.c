/* scan - runs a program under measurement, then has the run analysed. */
#include "common/experiment.h"
#include "common/install.h"
#include "common/launch.h"
#include "common/ownership.h"
#include "common/settings.h"
#include "tools/command/command.h"
#include "tools/scan/analysis.h"
#include "tools/scan/directory.h"
#include "tools/scan/filter_file.h"
#include "tools/scan/handover.h"
#include "tools/scan/job.h"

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

/* Each rank would make an experiment of its own. */
static int check_not_a_rank(const struct launch_line *line)
{
    const char *of_mpirun = getenv(getenv("MPI_LOCALNRANKS") ? "PMI_SIZE" : "OMPI_COMM_WORLD_SIZE");
    const char *ranks = of_mpirun ? of_mpirun : getenv("SLURM_STEP_NUM_TASKS");
    if (line->kind != LAUNCHER_NONE || !launch_is_rank() || !ranks || strtol(ranks, NULL, 10) < 2)
        return 0;
    string_array right = {0};
    command_add(&right, "scan", of_mpirun ? "mpirun" : "srun", of_mpirun ? "-np" : "-n", ranks);
    array_append(&right, line->words.items, line->words.count);
    command_suggest("scan goes in front of the launcher, as in", &right);
    array_free(&right);
    return STATUS_USAGE;
}

/* Only where the line leaves no doubt; otherwise the launcher will tell. */
static int check_line(const struct launch_line *line)
{
    if (line->submits_job) {
        complain(
            "a job cannot be followed through the queue: run %s without scan, and put scan in front of the launcher in "
            "the job script, as in: scan srun ./app",
            basename(line->words.items[line->launcher]));
        return STATUS_USAGE;
    }
    int status = check_not_a_rank(line);
    status = status ? status : check_program(line->words.items[0], false);
    if (!status && line->kind != LAUNCHER_NONE && line->words.count == line->launcher + 1) {
        complain("no program follows %s", line->words.items[line->launcher]);
        return STATUS_USAGE;
    }
    bool runs_here = line->is_understood && !line->runs_elsewhere && !job_is_batch() &&
                     (line->kind == LAUNCHER_OPEN_MPI || line->kind == LAUNCHER_HYDRA);
    ARRAY_EACH (application, &line->applications)
        if (!status && runs_here && application->has_program)
            status = check_program(line->words.items[application->program], true);
    return status;
}

static int check_settings(void)
{
    struct error err;
    if (!handover_check(&err))
        return fail(&err);
    if (!*setting_text(SETTING_METRICS))
        return 0;
    string_array command = {0};
    command_add(&command, install_path("libexec/tarry/check-counters"), setting_text(SETTING_METRICS));
    int status = command_run(&command, NULL);
    array_free(&command);
    return status;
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

static void say_nothing_recorded(const char *name, struct ending ending)
{
    if (ending.status)
        complain("nothing was recorded in %s, and the command ended with status %d", name, ending.status);
    else
        complain("nothing was recorded in %s. Recording starts at MPI_Init, with OpenMP threads, or in a program built "
                 "with skin; it needs a dynamically linked program that can reach Tarry's libraries and this directory",
                 name);
}

static int measure(const struct scan_options *options, const struct launch_line *line, const char *name, bool exact,
                   const char *filter)
{
    struct directory directory;
    struct error err;
    child_take_signals();
    if (!directory_claim(&directory, name, exact, options->overwrite, &err))
        return fail(&err);
    setenv("EPK_DIRECTORY", directory.path, 1);
    if (!directory_note_launch(&directory, &line->words, NULL, &err) ||
        (filter && !filter_file_store(directory.path, filter, &err))) {
        directory_abandon(&directory);
        return fail(&err);
    }
    /* A job that is killed gives no time to say it then. */
    if (job_is_batch() && !isatty(STDERR_FILENO))
        analysis_suggest("if this job is ended early, analyse what it recorded with", directory.path);
    struct handover handover = handover_prepare(line);
    if (options->verbose)
        print_launch(stderr, &handover);
    struct child_setup setup = {.variables = &handover.variables, .heartbeat = directory.heartbeat};
    struct ending ending = child_run(&handover.command, setup);
    unlink(directory.heartbeat);

    if (!path_exists(directory.path, EXPERIMENT_LOG)) {
        complain("%s was removed during the run, so there is nothing to analyse", directory.name);
    } else if (!experiment_has_journals(directory.path)) {
        if (!path_exists(directory.path, EXPERIMENT_UNMEASURED)) /* then a process has said why */
            say_nothing_recorded(directory.name, ending);
        directory_abandon(&directory);
    } else {
        if (!directory_note_launch(&directory, &line->words, &ending, &err))
            fail(&err);
        if (job_is_ending(ending))
            analysis_suggest("the job is ending, so the run is not analysed here; to analyse it", directory.path);
        else
            analysis_run(options, line, directory.name, directory.path);
    }
    return ending.status;
}

static int analyse_again(const struct scan_options *options, const struct launch_line *line, const char *name,
                         const char *filter)
{
    struct error err;
    char *path = realpath(name, NULL);
    if (!path) {
        error_errno(&err, "cannot analyse %s", name);
        return fail(&err);
    }
    char *results = ownership_results(path);
    bool ok = path_exists(path, EXPERIMENT_ANCHOR) || path_exists(results, EXPERIMENT_ANCHOR) ||
              experiment_has_journals(path);
    free(results);
    if (!ok)
        complain("cannot analyse %s: it holds no trace", name);
    else if (filter && !(ok = filter_file_replace(name, path, filter, &err)))
        fail(&err);
    child_take_signals();
    ok = ok && analysis_run(options, line, name, path);
    free(path);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int print_commands(const struct scan_options *options, const struct launch_line *line, const char *name)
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

static char *usual_name(const struct scan_options *options, const struct launch_line *line)
{
    const char *kind = options->recording == RECORD_SUMMARY ? "sum" : "trace";
    char *label = job_is_array_task() ? job_label() : NULL;
    char *suffix = label ? xformat("%s_%s", kind, label) : xstrdup(kind), *name = launch_line_experiment(line, suffix);
    free(suffix);
    free(label);
    return name;
}

int main(int argc, char **argv)
{
    if (argc > 2 && !strcmp(argv[1], HANDOVER_AGENT_OPTION))
        handover_start_rank(argv + 2);
    if (argc == 1)
        handover_act_as_task_prolog();
    struct scan_options options = options_read(argc, argv);
    struct launch_line line = launch_line_read(&options.words);
    bool exact = *setting_text(SETTING_DIRECTORY);
    const char *name = exact ? setting_text(SETTING_DIRECTORY) : usual_name(&options, &line);
    struct error err;
    char *filter = NULL; /* read now, as it may lie in the experiment that is about to be moved aside */
    if (!analysis_check_options(&err) || !filter_file_read(&filter, &err))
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
        return analyse_again(&options, &line, name, filter);
    if (options.recording == RECORD_NOTHING)
        command_exec(&line.words);
    return measure(&options, &line, name, exact, filter);
}
