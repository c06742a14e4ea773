/* Where this process's journals go. No descriptor stays open: the program may close or reuse any. */
#include "common/experiment.h"
#include "common/settings.h"
#include "epik/core/core.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define WARNING_TOKEN EXPERIMENT_JOURNALS "/.unwarned"

static char experiment[PATH_MAX], journals[PATH_MAX], process_name[128];
static bool is_own, is_local;
static atomic_flag moving = ATOMIC_FLAG_INIT;

static const char *__attribute__((format(printf, 2, 3))) format_path(char *path, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (vsnprintf(path, PATH_MAX, format, arguments) >= PATH_MAX)
        *path = '\0'; /* no call takes it for another file */
    va_end(arguments);
    return path;
}

static bool holds(const char *directory, const char *name)
{
    char path[PATH_MAX];
    return access(format_path(path, "%s/%s", directory, name), F_OK) == 0;
}

static bool make_directory(const char *path)
{
    return mkdir(path, 0777) == 0 || errno == EEXIST;
}

static bool choose_experiment(const struct journal_process *process)
{
    char name[PATH_MAX], started[32];
    const char *wanted = setting_text(SETTING_DIRECTORY);
    is_own = !*wanted || holds(wanted, EXPERIMENT_ANCHOR) || holds(wanted, EXPERIMENT_SUMMARY);
    if (is_own) {
        /* Not the local time: the program may have yet to choose its time zone. */
        snprintf(started, sizeof started, "%lu", (unsigned long)(process->first_clock.realtime_ns / 1000000000));
        wanted = format_path(name, "%s%s_%s_%d", *wanted ? wanted : "epik_",
                             *wanted ? "" : program_invocation_short_name, started, process->pid);
    }
    format_path(experiment, "%s", wanted);
    return make_directory(wanted) && realpath(wanted, experiment);
}

/* The converter applies the experiment's filter. scan has put it there, unless the run is without scan. */
static void copy_filter(void)
{
    enum { LARGEST_FILTER = 1 << 24 };
    const char *filter = setting_text(SETTING_FILTER);
    char path[PATH_MAX], *text = *filter && !holds(experiment, EXPERIMENT_FILTER) ? epk_allocate(LARGEST_FILTER) : NULL;
    size_t size;
    if (text && system_read_text(filter, text, LARGEST_FILTER, &size)) {
        int file = system_open(format_path(path, "%s/" EXPERIMENT_FILTER, experiment), O_WRONLY | O_CREAT);
        system_write_at(file, text, size, 0);
        system_close(file);
    } else if (text) {
        epk_warn("cannot read EPK_FILTER %s: %s; no function is left out", filter, strerror(errno));
    }
    epk_release(text, LARGEST_FILTER);
}

bool experiment_enter(const struct journal_process *process)
{
    char entry[PATH_MAX], local[PATH_MAX];
    if (!choose_experiment(process) || !make_directory(format_path(entry, "%s/" EXPERIMENT_JOURNALS, experiment)))
        return false;
    system_close(system_open(format_path(entry, "%s/" WARNING_TOKEN, experiment), O_WRONLY | O_CREAT));
    if (process->rank == 0)
        copy_filter();
    snprintf(process_name, sizeof process_name, "%s.%d.%lx", process->host, process->pid,
             (unsigned long)process->first_clock.realtime_ns);
    format_path(entry, "%s/" EXPERIMENT_JOURNALS "/%s", experiment, process_name);
    const char *disk = setting_text(SETTING_LDIR);
    if (*disk) {
        is_local = make_directory(disk) && realpath(disk, local) &&
                   mkdir(format_path(journals, "%s/epik.%s", local, process_name), 0700) == 0;
        if (is_local)
            return symlink(journals, entry) == 0;
        if (process->rank == 0)
            epk_warn("cannot use EPK_LDIR %s: %s; the journals go to the experiment", disk, strerror(errno));
    }
    return mkdir(format_path(journals, "%s", entry), 0777) == 0;
}

int experiment_open(const char *name, int flags)
{
    char path[PATH_MAX];
    system_lock(&moving);
    int file = system_open(format_path(path, "%s/%s", journals, name), flags);
    system_unlock(&moving);
    return file;
}

const char *epk_experiment(void)
{
    return experiment;
}

void epk_join_experiment(const char *directory)
{
    KEEP_ERRNO;
    struct epk_thread *thread = epk_thread();
    if (!thread || !is_own || !*directory || !strcmp(directory, experiment))
        return;
    char from[PATH_MAX], to[PATH_MAX];
    epk_set_busy(thread, true);
    system_lock(&moving);
    if (rename(format_path(from, "%s/" EXPERIMENT_JOURNALS "/%s", experiment, process_name),
               format_path(to, "%s/" EXPERIMENT_JOURNALS "/%s", directory, process_name)) == 0) {
        unlink(format_path(from, "%s/" WARNING_TOKEN, experiment));
        rmdir(format_path(from, "%s/" EXPERIMENT_JOURNALS, experiment));
        unlink(format_path(from, "%s/" EXPERIMENT_FILTER, experiment));
        rmdir(experiment);
        format_path(experiment, "%s", directory);
        if (!is_local)
            format_path(journals, "%s", to);
    } else {
        epk_warn("cannot move %s into %s: %s", from, directory, strerror(errno));
    }
    system_unlock(&moving);
    epk_set_busy(thread, false);
}

bool experiment_is_lost(void)
{
    return !holds(journals, EXPERIMENT_PROCESS_FILE);
}

/* Removing a file needs no space, and only one process can do it. */
bool experiment_claim_warning(int rank)
{
    char path[PATH_MAX];
    return unlink(format_path(path, "%s/" WARNING_TOKEN, experiment)) == 0 ||
           (rank == 0 && !holds(experiment, EXPERIMENT_JOURNALS));
}

void experiment_say_how_to_finish(void)
{
    if (holds(experiment, EXPERIMENT_LAUNCH))
        return; /* scan does it */
    char quoted[PATH_MAX], *at = quoted;
    for (const char *letter = experiment; *letter && at < quoted + sizeof quoted - 5; letter++)
        at = *letter == '\'' ? stpcpy(at, "'\\''") : mempcpy(at, letter, 1);
    *at = '\0';
    epk_warn("this run was recorded; to analyse it, run: square '%s'", quoted);
}
