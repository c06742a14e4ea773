#include "common/memory_limits.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* The number that follows `label` in a file of the kernel, or UINT64_MAX. It allocates nothing, as memory may be full.
 */
static uint64_t kernel_number(const char *path, const char *label)
{
    char text[8192], *end;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return UINT64_MAX;
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    const char *found = strstr(text, label);
    if (!found)
        return UINT64_MAX;
    uint64_t number = strtoull(found + strlen(label), &end, 10);
    return end == found + strlen(label) ? UINT64_MAX : number;
}

/* A batch system sets the limit on the job, some levels above the group of its task. Shortens `group`. */
static uint64_t limit_from_here_up(const char *mount, char *group, const char *file)
{
    uint64_t limit = UINT64_MAX;
    for (char *slash = strchr(group, '\0'); slash; slash = strrchr(group, '/')) {
        *slash = '\0';
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s%s/%s", mount, group, file);
        limit = least(limit, kernel_number(path, ""));
    }
    return limit;
}

/* Each line is number:controllers:group; version 2 names no controller. */
static uint64_t control_group_limit(void)
{
    uint64_t limit = UINT64_MAX;
    FILE *stream = fopen("/proc/self/cgroup", "r");
    char line[PATH_MAX / 2];
    while (stream && fgets(line, sizeof line, stream)) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        char *group = strsep(&rest, "\n");
        if (group && !*controllers)
            limit = least(limit, limit_from_here_up("/sys/fs/cgroup", group, "memory.max"));
        else if (group && strstr(controllers, "memory"))
            limit = least(limit, limit_from_here_up("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes"));
    }
    if (stream)
        fclose(stream);
    return limit;
}

uint64_t memory_in_use(void)
{
    uint64_t kilobytes = kernel_number("/proc/self/status", "VmData:");
    return kilobytes == UINT64_MAX ? 0 : kilobytes << 10;
}

/* `ulimit -v` is left out: it counts mapped files too, so that nothing is gained by knowing it. */
uint64_t memory_available(unsigned sharers)
{
    uint64_t on_host = least(kernel_number("/proc/meminfo", "MemAvailable:"), INT64_MAX >> 10) << 10;
    uint64_t bytes = least(on_host, control_group_limit()) / sharers;
    struct rlimit limit;
    if (getrlimit(RLIMIT_DATA, &limit) == 0)
        bytes = least(bytes, limit.rlim_cur - least(limit.rlim_cur, memory_in_use()));
    return bytes;
}
