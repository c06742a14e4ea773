/* hash.h - fast, non-cryptographic hashing, by folding the two halves of a 128-bit product. */
#ifndef COMMON_HASH_H
#define COMMON_HASH_H
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Folds one more number into a hash; start from 0. All bits of the result are usable. */
static inline uint64_t hash_add(uint64_t hash, uint64_t value)
{
    __uint128_t product = (__uint128_t)(hash ^ value ^ 0xa0761d6478bd642fULL) * 0x9e3779b97f4a7c15ULL;
    return ((uint64_t)product ^ (uint64_t)(product >> 64)) + hash;
}

static inline uint64_t hash_bytes(const void *bytes, size_t size)
{
    uint64_t hash = hash_add(0, size);
    for (size_t done = 0; done < size; done += 8) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + done, size - done < 8 ? size - done : 8);
        hash = hash_add(hash, word);
    }
    return hash;
}
#endif
