/* check-counters LIST: scan runs it before a launch, to refuse a counter that this host cannot give. */
#include "epik/counters/counters.h"

#include <stdio.h>
#include <string.h>

/* A software-defined event exists only in the program that defines it. */
static void drop_software_events(struct counter_list *list)
{
    unsigned kept = 0;
    list->has_papi = false;
    for (unsigned i = 0; i < list->count; i++) {
        if (!strncmp(list->items[i].name, "sde:::", strlen("sde:::")))
            continue;
        list->has_papi |= !list->items[i].usage;
        list->items[kept++] = list->items[i];
    }
    list->count = kept;
}

int main(int argc, char **argv)
{
    static struct counter_list list;
    struct papi_sets sets = {0};
    struct error err;
    bool ok = argc == 2 ? counters_parse(argv[1], &list, &err) : error_set(&err, "check-counters takes one list");
#ifdef PAPI_LIBRARY
    drop_software_events(&list);
#else
    (void)drop_software_events;
#endif
    if (ok && (!list.has_papi || (papi_prepare(&list, &err) && papi_start(&list, true, &sets, &err))))
        return 0;
    fprintf(stderr, "scan: %s\n", err.message);
    return 1;
}
