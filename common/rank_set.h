/* rank_set.h - a set of ranks, or of thread numbers, as ranges: "0-3, 7". A zeroed set is empty; array_free() frees it.
 */
#ifndef COMMON_RANK_SET_H
#define COMMON_RANK_SET_H
#include "common/array.h"

#include <stdbool.h>
#include <stdint.h>

struct rank_range {
    int64_t first, last;
};
typedef ARRAY(struct rank_range) rank_set;

/* Ranks come in ascending order, and may repeat. */
void rank_set_add(rank_set *set, int64_t rank);
rank_set rank_set_of(const uint32_t *ascending, size_t count);
/* Adds a list as users type it, "7,0-3", in its own order. False if the text is no such list. */
bool rank_set_parse(rank_set *set, const char *text);

bool rank_set_contains(const rank_set *set, int64_t rank);

/* "rank 0", "ranks 0-3, 7" or "no rank"; beyond `most_ranges`, "37 ranks (0, 2, 4, ...)". Empties the set; the caller
 * frees the text. */
char *rank_set_into_text(rank_set *set, const char *noun, size_t most_ranges);
#endif
