/* secrets.h - takes what may be secret out of a command line, before it is stored: the values of exported
 * variables, and of options whose names suggest a password, a token or a key. */
#ifndef COMMON_SECRETS_H
#define COMMON_SECRETS_H
#include "common/array.h"

#define SECRETS_MASK "***"

/* The words of a command, each ended by a zero byte. `masked` has `room` bytes; returns how many were used.
 * What does not fit is left out. It allocates nothing, so the recorder can use it. */
size_t secrets_mask(const char *words, size_t size, char *masked, size_t room);

/* The same for a list. The caller frees the result and its words. */
string_array secrets_mask_list(const string_array *words);
#endif
