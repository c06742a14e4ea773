/* ordered.h - which iteration of an ordered loop waited for which. A doacross loop names them. The blocks of any other
 * exclude each other, so their times give their order, in any producer's trace. */
#ifndef PEARL_LOAD_ORDERED_H
#define PEARL_LOAD_ORDERED_H
#include "pearl/load/loader.h"

/* The thread had its turn between two events. Ignored unless the open region is an ordered directive. */
void loader_add_turn(struct loader *loader, uint32_t begin, uint32_t end);
void loader_add_sink(struct loader *loader, uint64_t iteration);
void loader_add_source(struct loader *loader, uint64_t iteration);

/* Once all locations are read: turns become signals and arrivals, and are freed. */
void loader_link_turns(struct process_loader *shared);
#endif
