#include "pearl/load/loader.h"

void loader_note(struct loader *loader, enum pearl_problem_kind kind, const char *what)
{
    pearl_note_problem(&loader->shared->trace->problems, kind, 1,
                       pearl_pair(loader->number, pearl_event_count(&loader->timeline)), "%.200s on rank %u", what,
                       loader->process->rank);
}

OTF2_CallbackCode loader_bad_reference(struct loader *loader, const char *what)
{
    loader_note(loader, PEARL_BAD_REFERENCES, what);
    return OTF2_CALLBACK_SUCCESS;
}
