#include "common/journal_files.h"

#include "common/experiment.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

bool journal_files_are_named(const char *name)
{
    enum { LEAST_TIME_DIGITS = 12 };
    return fnmatch("*.+([0-9]).+([0-9a-f])", name, FNM_EXTMATCH) == 0 &&
           strlen(strrchr(name, '.') + 1) >= LEAST_TIME_DIGITS;
}

bool journal_files_is_of_worker(const char *file)
{
    return fnmatch(EXPERIMENT_WORKER_FILE "+([0-9])", file, FNM_EXTMATCH) == 0;
}

static bool is_journal(const char *file)
{
    return fnmatch("+([0-9])?(" EXPERIMENT_TOTALS_SUFFIX "|" EXPERIMENT_STRETCHES_SUFFIX ")", file, FNM_EXTMATCH) ==
               0 ||
           !strcmp(file, EXPERIMENT_PROCESS_FILE) || journal_files_is_of_worker(file);
}

static void remove_directory(const char *path)
{
    DIR *directory = opendir(path);
    for (const struct dirent *file; directory && (file = readdir(directory));)
        if (is_journal(file->d_name))
            unlinkat(dirfd(directory), file->d_name, 0);
    if (directory)
        closedir(directory);
    rmdir(path);
}

static bool read_own_link(const char *entry, char target[static PATH_MAX])
{
    char expected[PATH_MAX];
    ssize_t length = readlink(entry, target, PATH_MAX - 1);
    target[length < 0 ? 0 : length] = '\0';
    snprintf(expected, sizeof expected, JOURNAL_FILES_LOCAL_PREFIX "%s", basename(entry));
    return *target == '/' && !strcmp(basename(target), expected);
}

void journal_files_remove(const char *entry)
{
    char target[PATH_MAX];
    if (read_own_link(entry, target))
        remove_directory(target);
    if (*target)
        unlink(entry);
    else
        remove_directory(entry);
}

static bool copy_file(int from, const char *name, int to)
{
    int source = openat(from, name, O_RDONLY | O_CLOEXEC);
    int copy = source < 0 ? -1 : openat(to, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    ssize_t count = -1;
    while (copy >= 0 && (count = TEMP_FAILURE_RETRY(sendfile(copy, source, NULL, 1 << 30))) > 0)
        continue;
    bool ok = count == 0 && (fsync(copy) == 0 || errno == EINVAL);
    ok = (copy < 0 || close(copy) == 0) && ok;
    if (source >= 0)
        close(source);
    return ok;
}

static bool copy_directory(const char *from, const char *to)
{
    DIR *source = opendir(from);
    int copy = source && (mkdir(to, 0777) == 0 || errno == EEXIST) ? open(to, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    bool ok = copy >= 0;
    for (const struct dirent *file; ok && (errno = 0, file = readdir(source));)
        ok = !is_journal(file->d_name) || copy_file(dirfd(source), file->d_name, copy);
    ok = ok && !errno;
    if (copy >= 0)
        close(copy);
    if (source)
        closedir(source);
    return ok;
}

bool journal_files_fetch(const char *entry)
{
    char target[PATH_MAX], copy[PATH_MAX];
    if (!read_own_link(entry, target))
        return true;
    snprintf(copy, sizeof copy, "%.*s.%s", (int)(basename(entry) - entry), entry, basename(entry));
    bool ok = copy_directory(target, copy) && unlink(entry) == 0 && rename(copy, entry) == 0;
    int cause = errno;
    if (ok)
        remove_directory(target);
    else if (symlink(target, entry) == 0 || errno == EEXIST)
        remove_directory(copy);
    errno = cause;
    return ok;
}
