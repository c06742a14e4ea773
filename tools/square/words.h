/* words.h - numbers, names and sets of ranks as a reader wants them.
 * Every text returned here lives until the command ends. */
#ifndef SQUARE_WORDS_H
#define SQUARE_WORDS_H
#include "cube_writer/json.h"

#include <stdbool.h>
#include <stddef.h>

/* Formats, and cleans the result of control characters and invalid UTF-8. */
const char *say(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

const char *say_seconds(double seconds); /* "2.69 s", "480 ms" */
const char *say_percent(double fraction);
const char *say_bytes(double bytes);
const char *say_count(double count);
const char *say_amount(double value, const char *unit);  /* by a metric's unit */
const char *say_counted(double count, const char *noun); /* "1 rank", "2 ranks" */
/* "blocked", "40 % blocked"; "" for little. */
const char *say_blocked(double blocked, double all);
const char *say_capitalised(const char *text);
const char *say_place(const char *file, int line); /* "solver.c:17"; "" if unknown */

/* `ranges` is [[first, last], ...]. Gives "rank 0" or "ranks 0-3, 7", with a count in place of a long list. */
const char *say_ranges(const char *noun, const json_t *ranges);

size_t text_width(const char *text);                     /* in characters */
size_t text_offset(const char *text, size_t characters); /* in bytes; stops at the end */
const char *say_within(const char *text, size_t width);  /* drops the middle */
const char *say_name(const char *name, size_t width);    /* first drops C++ arguments, then outer scopes */
const char *say_padded(const char *text, size_t width);
/* The end of a list of names, as "... > solve > smooth". A recursion shows as "descend x9". The user's own code ends
 * after `own_depth` names, and stays in view: "main > solve > ... > MatMult". */
const char *say_callpath(const json_t *names, size_t own_depth, size_t width);

static inline double ratio(double part, double whole)
{
    return whole > 1e-100 ? part / whole : 0;
}

/* An absent key, or one of another type, reads as 0 or "". */
static inline double number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static inline const char *text_of(const json_t *value)
{
    const char *text = json_string_value(value);
    return text ? text : "";
}

static inline const char *text_at(const json_t *object, const char *key)
{
    return text_of(json_object_get(object, key));
}

static inline bool flag_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_true(value);
}
#endif
