/* memory.h - finds how much memory the analysis may take, from /proc, the control groups and the resource limits. */
#ifndef PEARL_LOAD_MEMORY_H
#define PEARL_LOAD_MEMORY_H
#include "common/communicator.h"

/* Collective. The least that any rank has, by its host, its job's control group and its own limit. */
uint64_t pearl_memory_of_each_rank(const struct communicator *world);
#endif
