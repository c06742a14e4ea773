/* regions.h - the regions of OpenMP that the runtime reports. Each construct is named after its site. */
#ifndef OPARI_REGIONS_H
#define OPARI_REGIONS_H
#include "epik/adapter/adapter.h"

#include <otf2/OTF2_Definitions.h>

#define CALLER __builtin_return_address(0)

struct openmp_regions {
    struct epk_region parallel, loop, sections, single, master, barrier, implicit_barrier;
    struct epk_region critical, critical_block, ordered, ordered_block, atomic;
    struct epk_region create_task, task, untied_task, taskwait, taskgroup, taskloop;
    struct epk_region set_lock, test_lock, unset_lock, set_nest_lock, test_nest_lock, unset_nest_lock;
};
extern struct openmp_regions openmp;
#endif
