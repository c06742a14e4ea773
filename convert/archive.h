/* archive.h - writes the OTF2 archive of a trace, in parallel.
 *
 * Each rank of scout writes the events of its processes, with ids that are local to each process. Rank 0 then
 * unifies the definitions and writes them. Last, each rank writes the mapping tables from its local ids to the
 * global ones, so no event is written twice. The ranks vote after each step. */
#ifndef CONVERT_ARCHIVE_H
#define CONVERT_ARCHIVE_H
#include "convert/conversion.h"

/* Collective, and includes the gather; all ranks return the same answer. */
bool archive_convert(struct conversion *conversion, const char *directory, struct error *err);
#endif
