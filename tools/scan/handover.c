#include "tools/scan/handover.h"

#include "common/files.h"
#include "common/install.h"
#include "common/settings.h"
#include "tools/command/command.h"

#include <sys/stat.h>
#include <unistd.h>

#define CARRIER "OMPI_TARRY_"
#define SLURM_CARRIER "SLURM_TARRY_"
#define OWN_PROLOG SLURM_CARRIER "PROLOG" /* the user's task prolog, or empty */

/* Open MPI 4's, and that of Open MPI 5's runtime. */
static const char *const agent_variables[] = {"OMPI_MCA_orte_fork_agent", "PRTE_MCA_odls_base_exec_agent"};

static void prepend(string_array *variables, const char *name, const char *value, char separator)
{
    const char *present = getenv(name);
    if (!present || !*present)
        array_push(variables, xformat("%s=%s", name, value));
    else if (!starts_with(present, value))
        array_push(variables, xformat("%s=%s%c%s", name, value, separator, present));
}

/* Each of these is loaded only by a process that uses its API. The last two variables take one tool, and the user's
 * stays. */
static void add_device_adapters(string_array *variables)
{
    static const char *const injections[] = {"CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"};
    char *opencl = install_path("lib/tarry/libtarry-opencl.so"), *cuda = install_path("lib/tarry/libtarry-cuda.so");
    if (access(opencl, F_OK) == 0)
        prepend(variables, "OPENCL_LAYERS", opencl, ':');
    for (size_t i = 0; i < LENGTH(injections) && access(cuda, F_OK) == 0; i++)
        if (!getenv(injections[i]))
            array_push(variables, xformat("%s=%s", injections[i], cuda));
    free(opencl);
    free(cuda);
}

static void add_preloading(string_array *variables)
{
    const char *const libraries[] = {setting_on(SETTING_MEMORY) ? "libtarry-memory.so" : NULL,
                                     setting_on(SETTING_IO) ? "libtarry-io.so" : NULL, "libtarry-mpi.so",
                                     "libtarry-threads.so", "libtarry.so"};
    char *directory = install_path("lib"), *python = install_path("lib/tarry/python"), *list = xstrdup("");
    bool by_name = strchr(directory, ' '); /* a blank would end a path in LD_PRELOAD, but not in LD_LIBRARY_PATH */
    for (size_t i = 0; i < LENGTH(libraries); i++) {
        if (!libraries[i])
            continue;
        char *longer = xformat("%s:%s%s%s", list, by_name ? "" : directory, by_name ? "" : "/", libraries[i]);
        free(list);
        list = longer;
    }
    prepend(variables, "LD_PRELOAD", list + 1, ':');
    if (by_name)
        prepend(variables, "LD_LIBRARY_PATH", directory, ':');
    prepend(variables, "PYTHONPATH", python, ':');
    prepend(variables, "ASAN_OPTIONS", "verify_asan_link_order=0", ':'); /* or a sanitized program would not start */
    if (setting_on(SETTING_DEVICES))
        add_device_adapters(variables);
    free(list);
    free(python);
    free(directory);
}

static void add_settings(string_array *variables, const char *prefix)
{
    for (char **entry = environ; *entry; entry++)
        if (starts_with(*entry, "EPK_"))
            array_push(variables, xformat("%s%s", prefix, *entry));
}

/* Open MPI splits the agent at blanks, and shows it to the remote shell. */
static bool can_be_agent(const char *path)
{
    return !strpbrk(path, " \t\n\"'`$\\!");
}

/* Repeats the variables as options of each application. */
static void insert_options(struct handover *handover, const struct launch_line *line, const string_array *variables)
{
    string_array words = handover->command;
    handover->command = (string_array){0};
    size_t done = 0;
    ARRAY_EACH (application, &line->applications) {
        array_append(&handover->command, words.items + done, application->start - done);
        done = application->start;
        ARRAY_EACH (variable, variables) {
            int length = (int)strcspn(*variable, "=");
            if (line->kind != LAUNCHER_HYDRA)
                command_add(&handover->command, "-x", *variable);
            else if (application == line->applications.items)
                command_add(&handover->command, "-genv", xformat("%.*s", length, *variable), *variable + length + 1);
        }
    }
    array_append(&handover->command, words.items + done, words.count - done);
    array_free(&words);
}

/* The value that the ranks need where the line gives a variable this one. The caller frees it. */
static char *extended_value(const char *name, const char *value)
{
    char *kept = getenv(name) ? xstrdup(getenv(name)) : NULL, *prefix = xformat("%s=", name), *extended = NULL;
    string_array variables = {0};
    setenv(name, value, 1);
    add_preloading(&variables);
    kept ? setenv(name, kept, 1) : unsetenv(name);
    ARRAY_EACH (variable, &variables)
        if (!extended && starts_with(*variable, prefix))
            extended = xstrdup(*variable + strlen(prefix));
    string_array_free(&variables);
    free(prefix);
    free(kept);
    return extended ? extended : xstrdup(value);
}

/* A variable that the line sets, as in `-genv LD_PRELOAD libdarshan.so`, would replace ours. */
static void extend_options(struct handover *handover, const struct launch_line *line)
{
    ARRAY_EACH (application, &line->applications)
        for (size_t i = application->start; i + 1 < application->program; i++) {
            char **words = &handover->command.items[i];
            if (!is_among(words[0], "-genv --genv -env --env -x"))
                continue;
            char *name = xformat("%.*s", (int)strcspn(words[1], "="), words[1]);
            if (strchr(words[1], '=')) {
                char *value = extended_value(name, strchr(words[1], '=') + 1);
                words[1] = xformat("%s=%s", name, value);
                free(value);
            } else if (line->kind == LAUNCHER_HYDRA && i + 2 < application->program) {
                words[2] = extended_value(name, words[2]);
            }
            free(name);
        }
}

static bool mentions_export(const char *word)
{
    struct error ignored;
    struct stat status;
    enum { LARGEST_SCRIPT = 1 << 20 };
    char *found = program_find(word);
    const char *path = found ? found : word;
    bool is_small = stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size < LARGEST_SCRIPT;
    char *text = is_small ? file_read(path, NULL, &ignored) : NULL;
    bool mentions = is_among(text ? text : word, "*--exp[o=]* *_EXPORT_ENV*");
    free(text);
    free(found);
    return mentions;
}

/* Only then, since a task dies if it cannot reach its prolog, as in a container. */
static bool may_restrict_export(const struct launch_line *line)
{
    static const char *const variables[] = {"SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"};
    if (line->kind == LAUNCHER_OPEN_MPI || line->kind == LAUNCHER_HYDRA || line->uses_container)
        return false;
    bool restricts = line->sets_export;
    for (size_t i = 0; i < LENGTH(variables); i++) {
        const char *exported = getenv(variables[i]);
        restricts |= exported && strcasecmp(exported, "ALL") != 0;
    }
    for (size_t i = 0; line->kind == LAUNCHER_NONE && i < line->words.count; i++)
        restricts |= mentions_export(line->words.items[i]);
    return restricts;
}

/* The user's own prolog runs within ours. */
static void become_task_prolog(struct handover *handover, const struct launch_line *line, const char *scan)
{
    const char *own = getenv("SLURM_TASK_PROLOG");
    char **option = line->task_prolog ? &handover->command.items[line->task_prolog] : NULL;
    if (option && strchr(*option, '=')) {
        own = strchr(*option, '=') + 1;
        *option = xformat("--task-prolog=%s", scan);
    } else if (option && line->task_prolog + 1 < handover->command.count) {
        own = option[1];
        option[1] = xstrdup(scan);
    }
    array_push(&handover->variables, xformat("SLURM_TASK_PROLOG=%s", scan));
    array_push(&handover->variables, xformat(OWN_PROLOG "=%s", own && strcmp(own, scan) != 0 ? own : ""));
    add_settings(&handover->variables, SLURM_CARRIER);
}

bool handover_check(struct error *err)
{
    char *directory = install_path("lib");
    bool ok = !strpbrk(directory, ":;") ||
              error_set(err, "the loader cannot preload from %s: move Tarry to a path without ':' or ';'", directory);
    free(directory);
    return ok;
}

struct handover handover_prepare(const struct launch_line *line)
{
    struct handover handover = {0};
    array_append(&handover.command, line->words.items, line->words.count);
    char *scan = install_path("bin/scan");
    bool by_agent = can_be_agent(scan) && !line->names_agent && !line->uses_container && line->kind != LAUNCHER_HYDRA &&
                    line->kind != LAUNCHER_SLURM;
    if (by_agent) { /* also for a script, which may call mpirun */
        char *agent = xformat("%s " HANDOVER_AGENT_OPTION, scan);
        for (size_t i = 0; i < LENGTH(agent_variables); i++)
            prepend(&handover.variables, agent_variables[i], agent, ' ');
        add_settings(&handover.variables, CARRIER);
        free(agent);
    }
    if (line->kind == LAUNCHER_HYDRA || (line->kind == LAUNCHER_OPEN_MPI && !by_agent))
        extend_options(&handover, line);
    if (line->kind == LAUNCHER_OPEN_MPI ? !by_agent : line->kind == LAUNCHER_HYDRA && line->hides_environment) {
        string_array variables = {0};
        add_settings(&variables, "");
        add_preloading(&variables);
        insert_options(&handover, line, &variables);
        array_free(&variables);
    } else if (line->kind != LAUNCHER_OPEN_MPI) {
        add_preloading(&handover.variables);
    }
    if (may_restrict_export(line))
        become_task_prolog(&handover, line, scan);
    free(scan);
    return handover;
}

/* Open MPI also looks in the directories of its --path, and last in the working directory. */
static char *find_as_open_mpi(const char *name)
{
    const char *first = getenv("OMPI_exec_path"), *usual = getenv("PATH");
    char *kept = usual ? xstrdup(usual) : NULL;
    char *search = xformat("%s%s%s:.", first ? first : "", first ? ":" : "", usual ? usual : "/bin:/usr/bin");
    setenv("PATH", search, 1);
    char *path = program_find(name);
    kept ? setenv("PATH", kept, 1) : unsetenv("PATH");
    free(search);
    free(kept);
    return path;
}

/* Sets the carried settings here, and returns them with all else that the rank needs. The launcher's own options win.
 */
static string_array restore(const char *carrier)
{
    string_array variables = {0};
    for (char **entry = environ; *entry; entry++)
        if (starts_with(*entry, carrier) && is_among(*entry + strlen(carrier), "EPK_*=*")) {
            char *name = xformat("%.*s", (int)strcspn(*entry + strlen(carrier), "="), *entry + strlen(carrier));
            if (!getenv(name))
                array_push(&variables, xstrdup(*entry + strlen(carrier)));
            free(name);
        }
    ARRAY_EACH (variable, &variables)
        putenv(*variable);
    add_preloading(&variables);
    return variables;
}

void handover_start_rank(char **command)
{
    string_array variables = restore(CARRIER);
    ARRAY_EACH (variable, &variables)
        putenv(*variable);
    char *path = find_as_open_mpi(command[0]);
    if (path)
        execvp(path, command);
    exit(program_complain(command[0]));
}

/* What it exports is what our variables must extend. Returns its status. */
static int run_own_prolog(const char *path)
{
    string_array command = {0};
    char *output, *rest;
    command_add(&command, path);
    int status = command_run(&command, &output);
    for (char *line = strtok_r(output, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        puts(line);
        if (starts_with(line, "export "))
            putenv(xstrdup(line + strlen("export ")));
        else if (starts_with(line, "unset "))
            unsetenv(line + strlen("unset "));
    }
    free(output);
    array_free(&command);
    return status;
}

void handover_act_as_task_prolog(void)
{
    const char *own = getenv(OWN_PROLOG), *context = getenv("SLURM_SCRIPT_CONTEXT");
    if (!own || !context || strcmp(context, "prolog_task") != 0)
        return;
    int status = *own ? run_own_prolog(own) : EXIT_SUCCESS;
    string_array variables = restore(SLURM_CARRIER);
    ARRAY_EACH (variable, &variables)
        if (!strchr(*variable, '\n')) /* Slurm reads lines */
            printf("export %s\n", *variable);
    exit(status);
}
