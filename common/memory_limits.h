/* memory_limits.h - how much memory this process has and may take, from /proc, the control groups and its limits. */
#ifndef COMMON_MEMORY_LIMITS_H
#define COMMON_MEMORY_LIMITS_H
#include <stdint.h>

/* The size of the heap and the other private writable mappings, as `ulimit -d` counts it. */
uint64_t memory_in_use(void);

/* By how much that may grow, if `sharers` processes divide the memory of the host and of the job equally. */
uint64_t memory_available(unsigned sharers);
#endif
