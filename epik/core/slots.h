/* slots.h - the hash by which a thread finds the slot of a key; shared with the hooks in assembler. */
#ifndef EPIK_CORE_SLOTS_H
#define EPIK_CORE_SLOTS_H
#include "epik/journal/format.h"

#define SLOT_MULTIPLIER 0x9e3779b97f4a7c15
#define SLOT_SHIFT (64 - JOURNAL_SLOT_BITS)

/* The bytes from the keys to a flag for each slot: its function is throttled. */
#define SILENT_AFTER_SLOTS (JOURNAL_SLOTS * 8)
#endif
