/* print.h - the digest of a scaling study as text. */
#ifndef SQUARE_SCALING_PRINT_H
#define SQUARE_SCALING_PRINT_H
#include "tools/square/listing/listing.h"

/* With `limits` above 0, that many are shown in full, whatever the screen holds. `footer` may be NULL. */
void scaling_print(FILE *stream, const json_t *digest, enum listing_length length, size_t limits, const char *footer);
#endif
