#include "pearl/load/memory.h"

#include "pearl/trace.h"

#include <stdio.h>
#include <sys/resource.h>

/* The number that follows `prefix` in a file of the kernel, or UINT64_MAX. */
static uint64_t kernel_number(const char *file, const char *prefix)
{
    uint64_t number = UINT64_MAX;
    FILE *stream = fopen(file, "r");
    char line[256];
    while (stream && fgets(line, sizeof line, stream))
        if (strncmp(line, prefix, strlen(prefix)) == 0) {
            char *end;
            uint64_t parsed = strtoull(line + strlen(prefix), &end, 10);
            number = end == line + strlen(prefix) ? UINT64_MAX : parsed;
            break;
        }
    if (stream)
        fclose(stream);
    return number;
}

/* A batch system sets the limit on the job, some levels above the group of its task. Shortens `group`. */
static uint64_t limit_from_here_up(const char *mount, char *group, const char *file)
{
    uint64_t limit = UINT64_MAX;
    for (char *slash = strchr(group, '\0'); slash; slash = strrchr(group, '/')) {
        *slash = '\0';
        char *path = xformat("%s%s/%s", mount, group, file);
        limit = min_u64(limit, kernel_number(path, ""));
        free(path);
    }
    return limit;
}

/* Each line is number:controllers:group; version 2 names no controller. */
static uint64_t control_group_limit(void)
{
    uint64_t limit = UINT64_MAX;
    FILE *stream = fopen("/proc/self/cgroup", "r");
    char line[4096];
    while (stream && fgets(line, sizeof line, stream)) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        char *group = strsep(&rest, "\n");
        if (group && !*controllers)
            limit = min_u64(limit, limit_from_here_up("/sys/fs/cgroup", group, "memory.max"));
        else if (group && strstr(controllers, "memory"))
            limit = min_u64(limit, limit_from_here_up("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes"));
    }
    if (stream)
        fclose(stream);
    return limit;
}

uint64_t pearl_memory_of_each_rank(const struct communicator *world)
{
    uint64_t on_host = min_u64(kernel_number("/proc/meminfo", "MemAvailable:"), UINT64_MAX >> 10) << 10;
    uint64_t bytes = min_u64(on_host, control_group_limit()) / (uint64_t)(world->others_on_host + 1);
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        bytes = min_u64(bytes, excess_u64(limit.rlim_cur, kernel_number("/proc/self/status", "VmSize:") << 10));
    communicator_reduce_u64(world, REDUCE_MIN, &bytes, 1);
    return bytes;
}
