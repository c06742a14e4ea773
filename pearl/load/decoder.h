/* decoder.h - reads the start of an event file without libotf2, which takes several times as long for each record.
 *
 * It knows the records that make up most of an MPI program's trace, and gives them to the same callbacks. At the first
 * one that it does not know, or that is not sound, it stops, and the library goes on from there. */
#ifndef PEARL_LOAD_DECODER_H
#define PEARL_LOAD_DECODER_H
#include "pearl/load/loader.h"

/* False if the archive's files are not of the kind that the decoder knows. */
bool loader_can_decode(OTF2_Reader *reader);

/* Keeps a table of the location's local definitions. False if it is too sparse for that. */
bool loader_keep_mapping(struct loader *loader, OTF2_MappingType type, const OTF2_IdMap *map);

/* Counts its events with loader_count_events. True if none is left for the library. */
bool loader_decode(struct loader *loader, OTF2_Reader *reader, const char *path, uint64_t size);
#endif
