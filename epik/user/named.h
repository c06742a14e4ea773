/* named.h - interns regions whose descriptions are only known at run time, in a chained hash table that is read
 * without a lock. */
#ifndef EPIK_USER_NAMED_H
#define EPIK_USER_NAMED_H
#include "epik/adapter/adapter.h"

/* The one lasting region with this name, file and line; its other members are those of the first `like`. The name
 * has `length` bytes. NULL without memory. Thread-safe, and calls no malloc. */
EPK_EXPORT struct epk_region *epk_named_region(const struct epk_region *like, size_t length);
#endif
