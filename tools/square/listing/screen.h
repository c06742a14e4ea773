/* screen.h - lines of at most 100 columns, coloured only on a terminal. */
#ifndef SQUARE_LISTING_SCREEN_H
#define SQUARE_LISTING_SCREEN_H
#include "tools/square/words.h"

#include <stdio.h>

#define SCREEN_COLUMNS 100
#define SCREEN_LINES 40

struct screen {
    FILE *stream; /* NULL only counts lines */
    bool colour;
    size_t lines;
};

enum tone { PLAIN, STRONG, FAINT, BAD, GOOD };

struct screen screen_on(FILE *stream);
void screen_blank(struct screen *screen);
/* Wraps the text to the right of the label, which is faint and may be spaces or empty. */
void screen_text(struct screen *screen, const char *label, enum tone tone, const char *text);
/* One line with a part at each margin; the left one gives way. */
void screen_ends(struct screen *screen, enum tone left_tone, const char *left, enum tone right_tone, const char *right);
#endif
