/* Chooses and makes the directory for this process's journals. Processes agree through atomic operations on files,
 * such as symlink, unlink and O_EXCL, and send no message. No descriptor stays open: the program may close or reuse
 * any. */
#include "common/experiment.h"
#include "common/journal_files.h"
#include "common/launch.h"
#include "common/settings.h"
#include "epik/core/core.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static char experiment[PATH_MAX], journals[PATH_MAX], job_link[PATH_MAX], process_name[128];
static bool is_own, is_first_rank, has_joined, is_local, is_unmappable;
static atomic_flag moving = ATOMIC_FLAG_INIT;

static const char *__attribute__((format(printf, 2, 3))) format_path(char *path, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (vsnprintf(path, PATH_MAX, format, arguments) >= PATH_MAX)
        *path = '\0'; /* a truncated path could name another file */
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

/* It has the results of an earlier run, or another's file where the journals would go. */
static bool is_taken(const char *directory)
{
    bool is_claimed_by_scan = holds(directory, EXPERIMENT_HEARTBEAT) && holds(directory, EXPERIMENT_LAUNCH);
    bool has_results = holds(directory, EXPERIMENT_ANCHOR) || holds(directory, EXPERIMENT_SUMMARY) ||
                       holds(directory, EXPERIMENT_RESULTS);
    return (has_results && !is_claimed_by_scan) || holds(directory, EXPERIMENT_KEPT) ||
           (holds(directory, EXPERIMENT_JOURNALS) && !holds(directory, EXPERIMENT_JOURNALS "/."));
}

static bool choose_experiment(const struct journal_process *process)
{
    char name[PATH_MAX], started[32];
    const char *wanted = setting_text(SETTING_DIRECTORY);
    is_own = !*wanted || is_taken(wanted);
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
    char path[PATH_MAX], *text = *filter ? epk_allocate(2 * (size_t)LARGEST_FILTER) : NULL;
    size_t size;
    if (text && system_read_text(filter, text, LARGEST_FILTER, &size)) {
        char *earlier = text + LARGEST_FILTER;
        int file = system_open(format_path(path, "%s/" EXPERIMENT_FILTER, experiment), O_WRONLY | O_CREAT | O_EXCL);
        if (file >= 0)
            system_write_at(file, text, size, 0);
        else if (system_read_text(path, earlier, LARGEST_FILTER, &size) && size && strcmp(earlier, text) != 0)
            epk_warn("EPK_FILTER %s is not applied: %s is another filter", filter, path);
        system_close(file);
    } else if (text) {
        epk_warn("cannot read EPK_FILTER %s: %s; no function is left out", filter, strerror(errno));
    }
    epk_release(text, 2 * (size_t)LARGEST_FILTER);
}

/* Some file systems, such as Cray's DVS, have no shared writable mappings. */
static bool refuses_mapping(int file)
{
    void *page = file < 0 ? NULL : mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (page && page != MAP_FAILED)
        munmap(page, 1);
    return page == MAP_FAILED && errno != ENOMEM;
}

/* The directory on a local disk for the journals; empty if they go into the experiment. */
static const char *choose_disk(void)
{
    char path[PATH_MAX];
    const char *disk = setting_text(SETTING_LDIR), *temporary = getenv("TMPDIR");
    int token = system_open(format_path(path, "%s/" EXPERIMENT_UNWARNED, experiment), O_RDWR | O_CREAT);
    is_unmappable = !*disk && refuses_mapping(token);
    system_close(token);
    return !is_unmappable ? disk : temporary && *temporary ? temporary : "/tmp";
}

bool experiment_enter(const struct journal_process *process)
{
    char entry[PATH_MAX], local[PATH_MAX];
    if (!choose_experiment(process) || !make_directory(format_path(entry, "%s/" EXPERIMENT_JOURNALS, experiment)))
        return false;
    if (process->rank == 0)
        copy_filter();
    snprintf(process_name, sizeof process_name, "%s.%d.%lx", process->host, process->pid,
             (unsigned long)process->first_clock.realtime_ns);
    format_path(entry, "%s/" EXPERIMENT_JOURNALS "/%s", experiment, process_name);
    const char *disk = choose_disk();
    if (*disk) {
        is_local = make_directory(disk) && realpath(disk, local) &&
                   mkdir(format_path(journals, "%s/" JOURNAL_FILES_LOCAL_PREFIX "%s", local, process_name), 0700) == 0;
        if (is_local)
            return symlink(journals, entry) == 0;
        if (process->rank == 0)
            epk_warn("cannot use %s %s: %s; the journals go to the experiment", is_unmappable ? "TMPDIR" : "EPK_LDIR",
                     disk, strerror(errno));
    }
    return mkdir(format_path(journals, "%s", entry), 0777) == 0;
}

/* The parent has mapped the journal of its rank, wherever that is by now. */
bool experiment_enter_parents(void)
{
    enum { LARGEST_MAPS = 1 << 24 };
    static const char ending[] = "/" EXPERIMENT_PROCESS_FILE "\n";
    char path[PATH_MAX], *maps = epk_allocate(LARGEST_MAPS);
    size_t size;
    bool is_read = maps && system_read_text(format_path(path, "/proc/%d/maps", getppid()), maps, LARGEST_MAPS, &size);
    bool is_found = false;
    for (char *rest = maps, *end; is_read && !is_found && (end = strstr(rest, ending)); rest = end + 1) {
        *end = '\0';
        const char *line = strrchr(rest, '\n'), *directory = strchr(line ? line : rest, '/');
        if ((is_found = directory && journal_files_are_named(basename(directory))))
            format_path(journals, "%s", directory);
    }
    epk_release(maps, LARGEST_MAPS);
    format_path(experiment, "%s", setting_text(SETTING_DIRECTORY));
    return is_found;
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

static bool move_into(const char *directory)
{
    char from[PATH_MAX], to[PATH_MAX];
    system_lock(&moving);
    bool ok = rename(format_path(from, "%s/" EXPERIMENT_JOURNALS "/%s", experiment, process_name),
                     format_path(to, "%s/" EXPERIMENT_JOURNALS "/%s", directory, process_name)) == 0;
    if (ok) {
        unlink(format_path(from, "%s/" EXPERIMENT_UNWARNED, experiment));
        rmdir(format_path(from, "%s/" EXPERIMENT_JOURNALS, experiment));
        if (*setting_text(SETTING_FILTER))
            unlink(format_path(from, "%s/" EXPERIMENT_FILTER, experiment));
        rmdir(experiment);
        format_path(experiment, "%s", directory);
        if (!is_local)
            format_path(journals, "%s", to);
    }
    system_unlock(&moving);
    return ok;
}

/* The first rank leaves a link to its experiment beside it, named after the job. */
void experiment_join(uint64_t job)
{
    if (!is_own)
        return;
    static char first[PATH_MAX];
    format_path(job_link, "%.*s.epik_job_%016" PRIx64, (int)(basename(experiment) - experiment), experiment, job);
    for (int try = 0; try < 2 && !(is_first_rank = symlink(experiment, job_link) == 0); try++) {
        ssize_t length = readlink(job_link, first, sizeof first - 1);
        first[length < 0 ? 0 : length] = '\0';
        if (*first && !is_taken(first) && (has_joined = move_into(first)))
            break;
        unlink(job_link); /* a run that was killed has left it */
    }
    if (epk_process()->rank == 0)
        copy_filter();
}

void experiment_leave(void)
{
    KEEP_ERRNO;
    if (is_first_rank || has_joined)
        unlink(job_link);
    *job_link = '\0';
}

void experiment_note_mpi(const char *library)
{
    char path[PATH_MAX];
    int file =
        holds(experiment, EXPERIMENT_HEARTBEAT)
            ? system_open(format_path(path, "%s/" EXPERIMENT_MPI_LIBRARY, experiment), O_WRONLY | O_CREAT | O_EXCL)
            : -1;
    if (file >= 0) {
        system_write_at(file, library, strlen(library), 0);
        system_close(file);
    }
}

bool experiment_claim_reason(void)
{
    char path[PATH_MAX];
    const char *directory = setting_text(SETTING_DIRECTORY);
    if (!*directory || !holds(directory, EXPERIMENT_HEARTBEAT) ||
        !make_directory(format_path(path, "%s/" EXPERIMENT_JOURNALS, directory)))
        return launch_place().rank == 0;
    int file = system_open(format_path(path, "%s/" EXPERIMENT_UNMEASURED, directory), O_WRONLY | O_CREAT | O_EXCL);
    system_close(file);
    return file >= 0;
}

bool experiment_is_lost(void)
{
    return !holds(journals, EXPERIMENT_PROCESS_FILE);
}

bool experiment_is_local(void)
{
    return is_local;
}

bool experiment_is_unmappable(void)
{
    return is_unmappable && is_local;
}

void experiment_fetch_journals(void)
{
    char entry[PATH_MAX];
    if (!journal_files_fetch(format_path(entry, "%s/" EXPERIMENT_JOURNALS "/%s", experiment, process_name)))
        epk_warn("cannot copy the journals into %s: %s; they stay in %s", experiment, strerror(errno), journals);
}

/* Removing a file needs no space, and only one process can do it. */
bool experiment_claim_warning(int rank)
{
    char path[PATH_MAX];
    return unlink(format_path(path, "%s/" EXPERIMENT_UNWARNED, experiment)) == 0 ||
           (rank == 0 && !holds(experiment, EXPERIMENT_JOURNALS));
}

void experiment_say_how_to_finish(void)
{
    if (holds(experiment, EXPERIMENT_LAUNCH) || has_joined || (!is_first_rank && epk_process()->rank != 0))
        return; /* scan or another rank does it */
    char quoted[PATH_MAX], *at = quoted;
    for (const char *letter = experiment; *letter && at < quoted + sizeof quoted - 5; letter++)
        at = *letter == '\'' ? stpcpy(at, "'\\''") : mempcpy(at, letter, 1);
    *at = '\0';
    epk_warn("this run was recorded; to analyse it, run: square '%s'", quoted);
}
