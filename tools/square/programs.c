#include "tools/square/programs.h"
#include "common/array.h"
#include "common/experiment.h"
#include "common/install.h"
#include "common/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

/* Standard output is square's alone, for the sake of --json and --csv. Sets errno on failure. */
static bool start(const char *const *words, bool verbose, bool detached, pid_t *child)
{
    for (const char *const *word = words; verbose && *word; word++)
        fprintf(stderr, "%s%c", *word, word[1] ? ' ' : '\n');
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    if (detached) {
        posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    }
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    fflush(stdout);
    int failure = posix_spawnp(child, words[0], &actions, &attributes, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    errno = failure;
    return !failure;
}

static bool run(const char *const *words, bool verbose, struct error *err)
{
    pid_t child;
    int status;
    if (!start(words, verbose, false, &child) || waitpid(child, &status, 0) < 0)
        return error_errno(err, "cannot run %s", words[0]);
    if (WIFSIGNALED(status))
        return error_set(err, "%s was ended by a signal: %s", words[0], strsignal(WTERMSIG(status)));
    *err = (struct error){.code = WEXITSTATUS(status) == EXPERIMENT_STATUS_NO_ROOM ? ENOSPC : 0};
    return WEXITSTATUS(status) == 0;
}

/* `pairs` holds options with their values; those without a value are left out. */
static bool run_scout(const char *const (*pairs)[2], size_t count, const char *subject, bool verbose, struct error *err)
{
    char *scout = install_path("bin/scout"), *operand = xformat("%s%s", subject[0] == '-' ? "./" : "", subject);
    ARRAY(const char *) words = {0};
    array_push(&words, scout);
    for (size_t i = 0; i < count; i++)
        if (pairs[i][1])
            array_append(&words, pairs[i], 2);
    array_push(&words, operand);
    array_push(&words, NULL);
    setenv(LAUNCH_ALONE, "1", 1);
    bool ok = run(words.items, verbose, err);
    array_free(&words);
    free(operand);
    free(scout);
    return ok;
}

bool run_analyzer(const char *subject, const char *output_directory, const struct square_options *options,
                  struct error *err)
{
    const char *const first[][2] = {{"-o", output_directory},
                                    {"--from", options->from},
                                    {"--to", options->to},
                                    {"--steps", options->steps},
                                    {"--ranks", options->ranks}};
    size_t count = LENGTH(first) + options->questions.count;
    const char *(*pairs)[2] = xcalloc(count, sizeof *pairs);
    memcpy(pairs, first, sizeof first);
    for (size_t i = LENGTH(first); i < count; i++) {
        pairs[i][0] = "--what-if";
        pairs[i][1] = options->questions.items[i - LENGTH(first)];
    }
    bool ok = run_scout((const char *const(*)[2])pairs, count, subject, options->verbose, err);
    free(pairs);
    return ok;
}

bool run_chrome_export(const struct square_options *options, struct error *err)
{
    const char *const pairs[][2] = {
        {"--chrome", options->chrome}, {"--from", options->from}, {"--to", options->to}, {"--ranks", options->ranks}};
    return run_scout(pairs, LENGTH(pairs), options->inputs[0], options->verbose, err);
}

bool run_cube(const char *report, bool verbose, struct error *err)
{
    char *operand = xformat("%s%s", report[0] == '-' ? "./" : "", report);
    bool ok = run((const char *const[]){"cube", operand, NULL}, verbose, err);
    if (!ok && err->message[0] && errno == ENOENT)
        error_set(err, "Cube's GUI, the command cube, is not on PATH; without --cube you get the page");
    free(operand);
    return ok;
}

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value;
}

void open_in_browser(const char *page, bool verbose)
{
    pid_t child;
    char *absolute = realpath(page, NULL);
    if (absolute && (is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")) &&
        !start((const char *const[]){"xdg-open", absolute, NULL}, verbose, true, &child))
        complain("cannot run xdg-open: %s; open the page in a browser yourself", strerror(errno));
    free(absolute);
}
