#include "common/settings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const struct setting_description settings[SETTING_COUNT] = {
#define SETTING(name, type, fallback, help) {"EPK_" #name, fallback, help, SETTING_IS_##type},
#include "common/settings.def"
#undef SETTING
};

bool parse_switch(const char *text, bool *on)
{
    char *end;
    long number = strtol(text, &end, 10);
    bool numeric = end != text && !*end && number >= 0;
    *on = (numeric && number) || !strcasecmp(text, "true") || !strcasecmp(text, "yes") || !strcasecmp(text, "on");
    return *on || numeric || !strcasecmp(text, "false") || !strcasecmp(text, "no") || !strcasecmp(text, "off");
}

static bool parse_size(const char *text, uint64_t *size)
{
    static const char units[] = "KMGT";
    char *end;
    *size = strtoull(text, &end, 10);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        if (__builtin_mul_overflow(*size, 1024ULL << (10 * (unit - units)), size))
            return false;
        end += toupper((unsigned char)end[1]) == 'B' ? 2 : 1;
    }
    return isdigit((unsigned char)*text) && !*end;
}

/* Not by strtod, whose decimal point is that of the measured program's locale. */
static bool parse_seconds(const char *text, uint64_t *ns)
{
    enum { NS_PER_SECOND = 1000000000 };
    char *end = (char *)text;
    uint64_t seconds = isdigit((unsigned char)*text) ? strtoull(text, &end, 10) : 0;
    *ns = seconds * NS_PER_SECOND;
    if (*end == '.')
        for (uint64_t unit = NS_PER_SECOND / 10; isdigit((unsigned char)*++end); unit /= 10)
            *ns += unit * (uint64_t)(*end - '0');
    return !*end && strpbrk(text, "0123456789") && seconds < NS_PER_SECOND;
}

/* NULL if the text is a value of the type, else what would be. */
static const char *expectation(enum setting_type type, const char *text)
{
    bool on;
    uint64_t size;
    switch (type) {
    case SETTING_IS_SWITCH:
        return parse_switch(text, &on) ? NULL : "1 or 0";
    case SETTING_IS_AUTO:
        return !strcasecmp(text, "auto") || parse_switch(text, &on) ? NULL : "1, 0 or auto";
    case SETTING_IS_SIZE:
        return parse_size(text, &size) ? NULL : "a size such as 500M or 2G";
    case SETTING_IS_SECONDS:
        return parse_seconds(text, &size) ? NULL : "seconds, such as 600 or 2.5";
    default:
        return NULL;
    }
}

const char *setting_text(enum setting setting)
{
    const char *text = getenv(settings[setting].variable);
    return text && *text && !expectation(settings[setting].type, text) ? text : settings[setting].fallback;
}

bool setting_on_or(enum setting setting, bool when_auto)
{
    bool on;
    return parse_switch(setting_text(setting), &on) ? on : when_auto;
}

bool setting_on(enum setting setting)
{
    return setting_on_or(setting, false);
}

uint64_t setting_size(enum setting setting)
{
    uint64_t size;
    parse_size(setting_text(setting), &size);
    return size;
}

uint64_t setting_nanoseconds(enum setting setting)
{
    uint64_t ns;
    parse_seconds(setting_text(setting), &ns);
    return ns;
}

bool settings_check(const char *assignment, struct error *err)
{
    size_t length = strcspn(assignment, "=");
    if (strncmp(assignment, "EPK_", 4) != 0 || !assignment[length])
        return true;
    const char *value = assignment + length + 1;
    for (int i = 0; i < SETTING_COUNT; i++) {
        if (strncmp(assignment, settings[i].variable, length) != 0 || settings[i].variable[length])
            continue;
        const char *expected = *value ? expectation(settings[i].type, value) : NULL;
        return !expected || error_set(err, "%s is '%s', but must be %s", settings[i].variable, value, expected);
    }
    return error_set(err, "%.*s is not a setting; `scan -h` lists them", (int)length, assignment);
}
