#include "journal/stretches/stored.h"

#include "common/hash.h"

uint64_t journal_totals_checksum(const struct journal_totals *totals, const void *checkpoint, const void *latest)
{
    return hash_add(hash_add(hash_bytes(totals, offsetof(struct journal_totals, checksum)),
                             hash_bytes(checkpoint, totals->checkpoint_size)),
                    hash_bytes(latest, totals->latest_size));
}
