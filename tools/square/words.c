#include "tools/square/words.h"
#include "common/array.h"
#include "cube_writer/text.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>

#define LISTED_RANGES 4
#define GAP "... > "

const char *say(const char *format, ...)
{
    static string_array said;
    va_list arguments;
    va_start(arguments, format);
    size_t length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = xmalloc(length + 1);
    va_start(arguments, format);
    vsnprintf(text, length + 1, format, arguments);
    va_end(arguments);
    cube_clean_text(text, length);
    array_push(&said, text);
    return text;
}

static const char *three_digits(double value, const char *unit)
{
    return say("%.*f%s", fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2, value, unit);
}

const char *say_seconds(double seconds)
{
    double size = fabs(seconds);
    if (size < 5e-9)
        return "0 s";
    return size >= 0.09995     ? three_digits(seconds, " s")
           : size >= 0.9995e-3 ? three_digits(seconds * 1e3, " ms")
                               : three_digits(seconds * 1e6, " us");
}

const char *say_percent(double fraction)
{
    double size = fabs(fraction);
    if (fraction > 1e-9 && fraction < 0.0005)
        return "<0.1 %";
    return say("%.*f %%", size >= 0.0005 && size < 0.0995, size < 0.0005 ? 0 : 100 * fraction);
}

static const char *scaled(double value, const char *const *units, size_t count)
{
    size_t step = 0;
    for (; step + 1 < count && fabs(value) >= 999.5; step++)
        value /= 1000;
    return three_digits(value, units[step]);
}

const char *say_bytes(double bytes)
{
    static const char *const units[] = {"", " kB", " MB", " GB", " TB", " PB"};
    return fabs(bytes) < 999.5 ? say("%.0f B", bytes) : scaled(bytes, units, LENGTH(units));
}

const char *say_count(double count)
{
    static const char *const units[] = {"", " k", " M", " G", " T", " P"};
    if (fabs(count) >= 1e7)
        return scaled(count, units, LENGTH(units));
    return fabs(count) < 1000 && count != floor(count) ? three_digits(count, "") : say("%.0f", count);
}

const char *say_amount(double value, const char *unit)
{
    return strcmp(unit, "sec") == 0     ? say_seconds(value)
           : strcmp(unit, "bytes") == 0 ? say_bytes(value)
                                        : say_count(value);
}

const char *say_counted(double count, const char *noun)
{
    return say("%s %s%s", say_count(count), noun, count == 1 ? "" : "s");
}

const char *say_blocked(double blocked, double all)
{
    double share = ratio(blocked, all);
    return share < 0.1 ? "" : share > 0.95 ? "blocked" : say("%s blocked", say_percent(share));
}

const char *say_capitalised(const char *text)
{
    return *text ? say("%c%s", toupper((unsigned char)*text), text + 1) : text;
}

const char *say_place(const char *file, int line)
{
    const char *slash = strrchr(file, '/'), *name = say_within(slash ? slash + 1 : file, 36);
    return *name && line > 0 ? say("%s:%d", name, line) : name;
}

const char *say_ranges(const char *noun, const json_t *ranges)
{
    rank_set set = cube_ranks_of_json(ranges);
    char *text = rank_set_into_text(&set, noun, LISTED_RANGES);
    const char *said = say("%s", text);
    free(text);
    return said;
}

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

size_t text_width(const char *text)
{
    size_t width = 0;
    for (; *text; text++)
        width += !continues_character(*text);
    return width;
}

size_t text_offset(const char *text, size_t characters)
{
    size_t offset = 0;
    while (text[offset] && (continues_character(text[offset]) || characters-- > 0))
        offset++;
    return offset;
}

const char *say_within(const char *text, size_t width)
{
    size_t length = text_width(text);
    if (length <= width)
        return text;
    size_t kept = width > 3 ? width - 3 : 0, head = kept * 2 / 3;
    return say("%.*s...%s", (int)text_offset(text, head), text, text + text_offset(text, length - (kept - head)));
}

/* "f<int>(char)" becomes "f<>()". Brackets that do not pair, as in operator<, leave the name alone. */
static const char *without_arguments(const char *name)
{
    char *copy = xmalloc(strlen(name) + 1), *end = copy;
    int depth = 0;
    for (const char *letter = name; *letter && depth >= 0; letter++) {
        depth -= *letter == '>' || *letter == ')';
        if (depth <= 0)
            *end++ = *letter;
        depth += *letter == '<' || *letter == '(';
    }
    *end = '\0';
    const char *result = depth ? name : say("%s", copy);
    free(copy);
    return result;
}

/* Keeps the class, which tells more than the namespaces around it. */
static const char *without_outer_scopes(const char *name, size_t width)
{
    for (const char *scope; text_width(name) > width && (scope = strstr(name, "::")) && strstr(scope + 2, "::");)
        name = scope + 2;
    return name;
}

const char *say_name(const char *name, size_t width)
{
    if (text_width(name) > width)
        name = without_arguments(name);
    return say_within(without_outer_scopes(name, width), width);
}

const char *say_padded(const char *text, size_t width)
{
    size_t length = text_width(text);
    return say("%s%*s", text, length < width ? (int)(width - length) : 0, "");
}

/* The names from `start` to `*end`, as many as fit from there backwards, and at least one. Moves `*end` to the first of
 * them. */
static const char *say_calls_before(const json_t *names, size_t start, size_t *end, size_t width)
{
    const char *path = "";
    bool is_innermost = *end == json_array_size(names);
    for (size_t left = *end; left > start; *end = left) {
        const json_t *last = json_array_get(names, --left);
        size_t depth = 1;
        for (; left > start && json_equal(json_array_get(names, left - 1), last); left--)
            depth++;
        const char *times = depth > 1 ? say(" x%zu", depth) : "";
        const char *whole =
            *path || !is_innermost ? without_outer_scopes(without_arguments(text_of(last)), 0) : text_of(last);
        const char *name = say("%s%s", say_name(whole, (width < 54 ? width - 6 : 48) - strlen(times)), times);
        const char *longer = *path ? say("%s > %s", name, path) : name;
        if (*path && text_width(longer) + (left > start ? strlen(GAP) : 0) > width)
            break;
        path = longer;
    }
    return say("%s%s", *end > start ? GAP : "", path);
}

const char *say_callpath(const json_t *names, size_t own_depth, size_t width)
{
    size_t first = json_array_size(names);
    const char *path = say_calls_before(names, 0, &first, width);
    if (own_depth > first || !own_depth || own_depth + 1 >= json_array_size(names))
        return path;
    size_t first_own = own_depth;
    const char *own = say_calls_before(names, 0, &first_own, width * 2 / 5);
    first = json_array_size(names);
    return say("%s > %s", own, say_calls_before(names, own_depth, &first, width - text_width(own) - strlen(" > ")));
}
