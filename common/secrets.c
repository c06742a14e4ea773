/* Each word is kept up to its first secret. Hiding too much costs only a less telling title. */
#include "common/secrets.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <strings.h>

struct text_span {
    const char *text;
    size_t size;
};

/* What the words so far make of the next one. */
enum context {
    ANYTHING,
    SECRET,        /* after --password */
    VARIABLE,      /* after -x: NAME or NAME=value */
    VARIABLE_PAIR, /* after -genv: NAME value, or NAME=value */
    VARIABLES,     /* after env: NAME=value, until the command starts */
    ENV_OPERAND,   /* after env -u */
};

#define NOTHING_SECRET SIZE_MAX

static size_t find(struct text_span word, const char *part)
{
    for (size_t at = 0, size = strlen(part); at + size <= word.size; at++)
        if (!strncasecmp(word.text + at, part, size))
            return at;
    return NOTHING_SECRET;
}

static size_t earlier(size_t one, size_t other)
{
    return one < other ? one : other;
}

/* Where the value starts after the first of these separators. */
static size_t after(struct text_span word, const char *separators)
{
    for (size_t at = 0; at < word.size; at++)
        if (strchr(separators, word.text[at]))
            return at + 1;
    return NOTHING_SECRET;
}

static struct text_span from(struct text_span word, size_t start)
{
    return (struct text_span){word.text + start, word.size - start};
}

static bool is_one_of(struct text_span word, const char *const *names)
{
    for (; *names; names++)
        if (strlen(*names) == word.size && !memcmp(word.text, *names, word.size))
            return true;
    return false;
}

static size_t find_secret_name(struct text_span word)
{
    static const char *const names[] = {"passw", "passphrase", "token", "secret", "key", "credential", "authoriz"};
    size_t first = NOTHING_SECRET;
    for (size_t i = 0; i < LENGTH(names); i++)
        first = earlier(first, find(word, names[i]));
    return first;
}

/* A user and password come before an @; a query often carries a signature. */
static size_t find_in_url(struct text_span word)
{
    size_t scheme = find(word, "://");
    if (scheme == NOTHING_SECRET)
        return NOTHING_SECRET;
    size_t host = scheme + strlen("://"), query = after(from(word, host), "?");
    return after(from(word, host), "@") != NOTHING_SECRET ? host : query != NOTHING_SECRET ? host + query : query;
}

static size_t find_by_name(struct text_span word, enum context *next)
{
    size_t name = find_secret_name(word), value = after(word, "=:");
    if (name == NOTHING_SECRET)
        return NOTHING_SECRET;
    if (value == word.size || value == NOTHING_SECRET)
        *next = SECRET;
    if (value != NOTHING_SECRET)
        return value < word.size ? value : NOTHING_SECRET;
    bool is_option = *word.text == '-'; /* and has no value glued to it */
    for (size_t at = 0; at < word.size; at++)
        is_option &= isalpha((unsigned char)word.text[at]) || strchr("-_", word.text[at]);
    return is_option ? NOTHING_SECRET : 0;
}

/* Options by which launchers, batch systems and containers set variables. */
static size_t find_in_variables(struct text_span word, enum context *next)
{
    static const char *const options[] = {"-x",
                                          "--x",
                                          "-e",
                                          "-E",
                                          "-v",
                                          "--export",
                                          "--env",
                                          "--setenv",
                                          "--container-env",
                                          "-genv",
                                          "--genv",
                                          "-env",
                                          "mca_base_env_list",
                                          NULL};
    static const char *const pair_options[] = {"-genv", "--genv", "-env", "--env", NULL};
    static const char *const commands[] = {"env", "/usr/bin/env", "/bin/env", "export", NULL};
    if (is_one_of(word, options) || is_one_of(word, commands)) {
        *next = is_one_of(word, pair_options) ? VARIABLE_PAIR : is_one_of(word, options) ? VARIABLE : VARIABLES;
        return NOTHING_SECRET;
    }
    size_t value = after(word, "=");
    if (value == NOTHING_SECRET)
        return NOTHING_SECRET;
    if (is_one_of((struct text_span){word.text, value - 1}, options)) { /* --export=ALL,NAME=value */
        size_t inner = after(from(word, value), "=");
        return inner == NOTHING_SECRET ? inner : value + inner;
    }
    return word.size > 2 && is_one_of((struct text_span){word.text, 2}, options) && isupper((unsigned char)word.text[2])
               ? value /* -xNAME=value */
               : NOTHING_SECRET;
}

static size_t find_in_word(struct text_span word, enum context *context)
{
    static const char *const env_options[] = {"-u", "--unset", "-C", "--chdir", NULL};
    enum context now = *context;
    size_t value = now == ANYTHING ? NOTHING_SECRET : after(word, "=");
    *context = ANYTHING;
    if (now == ENV_OPERAND || (now == SECRET && word.size == 1 && after(word, "=:") == 1)) {
        *context = now == SECRET ? SECRET : VARIABLES;
        return value < word.size ? value : NOTHING_SECRET;
    }
    if (now == SECRET) {
        if (word.size && *word.text == '-') /* the name was a switch, and this option may have a secret of its own */
            find_in_word(word, context);
        return 0;
    }
    if (now == VARIABLE_PAIR && value == NOTHING_SECRET) {
        *context = SECRET;
        return NOTHING_SECRET;
    }
    if (now == VARIABLES && (value != NOTHING_SECRET || (word.size && *word.text == '-')))
        *context = is_one_of(word, env_options) ? ENV_OPERAND : VARIABLES;
    enum context unused, *next = now == VARIABLE && word.size && *word.text != '-' ? &unused : context;
    size_t named = find_by_name(word, next);
    return earlier(earlier(value, find_in_url(word)), earlier(named, find_in_variables(word, next)));
}

/* An argument with blanks may be a command itself, as after `sh -c`, which can start with assignments. */
static size_t find_in_argument(struct text_span argument, enum context *context)
{
    enum context inner = *context;
    if (inner == SECRET || after(argument, " \t\n") == NOTHING_SECRET)
        return find_in_word(argument, context);
    inner = inner == ANYTHING ? VARIABLES : inner;
    *context = *context == VARIABLES ? VARIABLES : ANYTHING;
    if (find_secret_name(argument) != NOTHING_SECRET && after(argument, "=:") == NOTHING_SECRET)
        *context = SECRET; /* it may be a name such as "api key" */
    for (size_t start = 0, size; start < argument.size; start += size + 1) {
        struct text_span rest = from(argument, start);
        size = earlier(after(rest, " \t\n") - 1, rest.size);
        size_t secret = size ? find_in_word((struct text_span){rest.text, size}, &inner) : NOTHING_SECRET;
        if (secret != NOTHING_SECRET)
            return start + secret;
        if (size && inner == ANYTHING && strchr(";&|", rest.text[size - 1]))
            inner = VARIABLES;
    }
    return NOTHING_SECRET;
}

size_t secrets_mask(const char *words, size_t size, char *masked, size_t room)
{
    enum context context = ANYTHING;
    size_t used = 0;
    for (size_t at = 0; at < size;) {
        struct text_span word = {words + at, strnlen(words + at, size - at)};
        size_t secret = find_in_argument(word, &context);
        if (!at) { /* the program's name is no argument */
            secret = NOTHING_SECRET;
            context = context == VARIABLES ? VARIABLES : ANYTHING;
        }
        size_t kept = earlier(secret, word.size);
        const char *end = secret == NOTHING_SECRET ? "" : SECRETS_MASK;
        if (used + kept + strlen(end) + 1 > room)
            break;
        memcpy(masked + used, word.text, kept);
        used = (size_t)(stpcpy(masked + used + kept, end) + 1 - masked);
        at += word.size + 1;
    }
    return used;
}
