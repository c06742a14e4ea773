/* listing.h - a digest as text: the answer on the first screen. */
#ifndef SQUARE_LISTING_LISTING_H
#define SQUARE_LISTING_LISTING_H
#include "tools/square/listing/screen.h"

enum listing_length {
    LISTING_SCREEN, /* as much as fits in SCREEN_LINES */
    LISTING_TOP,    /* the verdict and the first finding */
    LISTING_ALL,
};

/* With `findings` above 0, that many are shown in full, whatever the screen holds. `footer` may be NULL. */
void listing_print(FILE *stream, const json_t *digest, enum listing_length length, size_t findings, const char *footer);

/* "2 ranks x 4 threads" */
const char *say_size(const json_t *digest);
/* "main > solve > MPI_Recv (solver.c:17)", of what report_describe_path() gives */
const char *say_where(const json_t *entry, size_t width);

/* Only the answers to --what-if. */
void listing_print_answers(FILE *stream, const json_t *digest);
#endif
