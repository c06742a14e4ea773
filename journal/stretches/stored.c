#include "journal/stretches/stored.h"

#include "common/hash.h"

/* FNV-1a, which does not depend on the pieces in which the bytes come. */
uint64_t journal_stretch_checksum(uint64_t checksum, const unsigned char *records, size_t size)
{
    for (size_t i = 0; i < size; i++)
        checksum = (checksum ^ records[i]) * 0x100000001b3;
    return checksum;
}

uint64_t journal_totals_checksum(const struct journal_totals *totals, const void *checkpoint, const void *latest)
{
    return hash_add(hash_add(hash_bytes(totals, offsetof(struct journal_totals, checksum)),
                             hash_bytes(checkpoint, totals->checkpoint_size)),
                    hash_bytes(latest, totals->latest_size));
}
