/* text.h - makes names from a user's program safe for XML, JSON and terminals. */
#ifndef CUBE_WRITER_TEXT_H
#define CUBE_WRITER_TEXT_H
#include <stddef.h>

/* In place: tabs and line ends become spaces, other control characters and invalid UTF-8 become '?'. */
void cube_clean_text(char *text, size_t size);
#endif
