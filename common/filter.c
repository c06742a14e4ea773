#include "common/filter.h"

#include "common/files.h"

#include <ctype.h>
#include <fnmatch.h>
#include <strings.h>

enum block { NO_BLOCK, FILE_BLOCK, REGION_BLOCK };

struct rule {
    char *pattern;
    enum block block;
    bool excludes, mangled;
    int line;
    char *whole_line; /* of several names, which may also be the one name of an annotated region; or NULL */
};

struct filter {
    ARRAY(struct rule) rules;
};

struct filter_scanner {
    const char *next;
    int line;
};

static const char *const begin_words[] = {
    [FILE_BLOCK] = "SCOREP_FILE_NAMES_BEGIN", [REGION_BLOCK] = "SCOREP_REGION_NAMES_BEGIN"};
static const char *const end_words[] = {
    [FILE_BLOCK] = "SCOREP_FILE_NAMES_END", [REGION_BLOCK] = "SCOREP_REGION_NAMES_END"};

/* Backslashes stay in the word: fnmatch reads them the same way. NULL at the end of the text. */
static char *next_word(struct filter_scanner *scanner)
{
    const char *at = scanner->next;
    for (; isspace((unsigned char)*at) || *at == '#'; at += *at == '#' ? strcspn(at, "\n") : 1)
        scanner->line += *at == '\n';
    const char *start = at;
    while (*at && !isspace((unsigned char)*at) && *at != '#')
        at += at[0] == '\\' && at[1] && at[1] != '\n' && at[1] != '\r' ? 2 : 1;
    scanner->next = at;
    return at > start ? xformat("%.*s", (int)(at - start), start) : NULL;
}

/* Keywords count in any case; a function with such a name is written with a backslash, as \include. */
static bool is_action(const char *word)
{
    return !strcasecmp(word, "EXCLUDE") || !strcasecmp(word, "INCLUDE");
}

static bool is_block_word(const char *word)
{
    return !strncasecmp(word, "SCOREP_FILE_NAME", 16) || !strncasecmp(word, "SCOREP_REGION_NAME", 18);
}

struct block_state {
    struct rule rule; /* what the next pattern becomes */
    bool has_action;
    int begin_line;
};

static bool take_word(struct filter *filter, struct block_state *state, const char *word, int line, struct error *err)
{
    enum block block = state->rule.block;
    if (block == NO_BLOCK) {
        for (block = 0; block < LENGTH(begin_words); block++)
            if (begin_words[block] && !strcasecmp(word, begin_words[block]))
                *state = (struct block_state){.rule.block = block, .begin_line = line};
        return state->rule.block != NO_BLOCK || error_set(err, "expected %s or %s, found '%s'",
                                                          begin_words[REGION_BLOCK], begin_words[FILE_BLOCK], word);
    }
    if (!strcasecmp(word, end_words[block])) {
        state->rule.block = NO_BLOCK;
    } else if (is_block_word(word)) {
        return error_set(err, "expected %s, found '%s'", end_words[block], word);
    } else if (is_action(word)) {
        state->rule = (struct rule){.block = block, .excludes = toupper((unsigned char)*word) == 'E'};
        state->has_action = true;
    } else if (!state->has_action) {
        return error_set(err, "expected EXCLUDE or INCLUDE before '%s'", word);
    } else if (!strcasecmp(word, "MANGLED") || !strcasecmp(word, "DEMANGLED")) {
        state->rule.mangled = toupper((unsigned char)*word) == 'M';
        return block == REGION_BLOCK || error_set(err, "%s applies to region names, not to files", word);
    } else {
        state->rule.pattern = xstrdup(word);
        state->rule.line = line;
        array_push(&filter->rules, state->rule);
    }
    return true;
}

static bool parse_blocks(struct filter *filter, struct filter_scanner *scanner, struct error *err)
{
    struct block_state state = {0};
    for (char *word; (word = next_word(scanner));) {
        bool ok = take_word(filter, &state, word, scanner->line, err);
        free(word);
        if (!ok)
            return false;
    }
    scanner->line = state.begin_line;
    return state.rule.block == NO_BLOCK ||
           error_set(err, "%s has no %s", begin_words[state.rule.block], end_words[state.rule.block]);
}

/* In a C++ name, blanks and commas are part of it. */
static bool is_one_name(const char *text)
{
    return strpbrk(text, "(<\\") || strstr(text, "operator ");
}

static void add_pattern(struct filter *filter, const char *pattern, int line)
{
    array_push(&filter->rules, (struct rule){xstrdup(pattern), REGION_BLOCK, true, false, line, NULL});
}

static void parse_line(struct filter *filter, const char *start, size_t length, int line)
{
    for (size_t at = 0; at < length; at++)
        if (start[at] == '#' && (!at || isspace((unsigned char)start[at - 1])))
            length = at;
    while (length && isspace((unsigned char)start[length - 1]))
        length--;
    char *text = xformat("%.*s", (int)length, start), *words = xstrdup(text), *rest;
    bool has_lone_star =
        !strncmp(text, "* ", 2) || strstr(text, " * ") || (length > 1 && !strcmp(text + length - 2, " *"));
    const char *separators = is_one_name(text) || has_lone_star ? "" : " \t,;";
    for (char *word = strtok_r(words, separators, &rest); word; word = strtok_r(NULL, separators, &rest)) {
        add_pattern(filter, word, line);
        if (strcmp(word, text) != 0)
            array_last(&filter->rules)->whole_line = xstrdup(text);
    }
    free(words);
    free(text);
}

static void parse_lines(struct filter *filter, const char *text)
{
    for (int line = 1; *text; line += *text == '\n', text += *text != '\0') {
        text += strspn(text, " \t");
        size_t length = strcspn(text, "\r\n");
        parse_line(filter, text, length, line);
        text += length;
    }
}

/* Any keyword marks the block grammar, so that a mistake in it is not read as a list of names. */
static bool uses_blocks(struct filter_scanner scanner)
{
    bool found = false;
    for (char *word; !found && (word = next_word(&scanner)); free(word))
        found = is_block_word(word) || is_action(word);
    return found;
}

struct filter *filter_parse(const char *text, size_t size, const char *path, struct error *err)
{
    if (memchr(text, '\0', size)) {
        error_set(err, "%s:1: not a plain text file; save it as UTF-8", path);
        return NULL;
    }
    char *copy = xformat("%.*s", (int)size, text);
    struct filter_scanner scanner = {.next = copy + (strncmp(copy, "\xef\xbb\xbf", 3) ? 0 : 3), .line = 1};
    struct filter *filter = xcalloc(1, sizeof *filter);
    if (!uses_blocks(scanner)) {
        parse_lines(filter, scanner.next);
    } else if (!parse_blocks(filter, &scanner, err)) {
        error_set(err, "%s:%d: %s", path, scanner.line, err->message);
        filter_free(filter);
        filter = NULL;
    }
    free(copy);
    return filter;
}

struct filter *filter_load(const char *path, struct error *err)
{
    size_t size;
    char *text = file_read(path, &size, err);
    struct filter *filter = text ? filter_parse(text, size, path, err) : NULL;
    free(text);
    return filter;
}

void filter_free(struct filter *filter)
{
    if (!filter)
        return;
    ARRAY_EACH (rule, &filter->rules) {
        free(rule->pattern);
        free(rule->whole_line);
    }
    array_free(&filter->rules);
    free(filter);
}

static bool matches(const struct rule *rule, const struct filter_subject *function)
{
    if (rule->block == FILE_BLOCK)
        return !fnmatch(rule->pattern, function->file, 0);
    if (rule->mangled)
        return !fnmatch(rule->pattern, function->symbol, 0);
    return !fnmatch(rule->pattern, function->name, 0) || !fnmatch(rule->pattern, function->signature, 0) ||
           (rule->whole_line && !fnmatch(rule->whole_line, function->name, 0));
}

bool filter_excludes(const struct filter *filter, const struct filter_subject *function, unsigned char *matched)
{
    bool excluded[REGION_BLOCK + 1] = {false};
    for (size_t i = 0; i < filter_rule_count(filter); i++) {
        const struct rule *rule = &filter->rules.items[i];
        if (!matches(rule, function))
            continue;
        excluded[rule->block] = rule->excludes;
        if (matched)
            matched[i] = true;
    }
    return excluded[FILE_BLOCK] || excluded[REGION_BLOCK];
}

size_t filter_rule_count(const struct filter *filter)
{
    return filter ? filter->rules.count : 0;
}

char *filter_rule_name(const struct filter *filter, size_t rule)
{
    return xformat("'%.200s' (line %d)", filter->rules.items[rule].pattern, filter->rules.items[rule].line);
}
