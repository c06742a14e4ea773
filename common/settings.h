/* settings.h - the EPK_* variables. Allocates nothing, so the measured process can use it.
 * An unset, empty or malformed variable gives the default; settings_check names the malformed ones. */
#ifndef COMMON_SETTINGS_H
#define COMMON_SETTINGS_H
#include "common/error.h"

#include <stdint.h>

enum setting {
#define SETTING(name, type, fallback, help) SETTING_##name,
#include "common/settings.def"
#undef SETTING
    SETTING_COUNT
};

enum setting_type { SETTING_IS_TEXT, SETTING_IS_SWITCH, SETTING_IS_AUTO, SETTING_IS_SIZE, SETTING_IS_SECONDS };

struct setting_description {
    const char *variable, *fallback, *help;
    enum setting_type type;
};
extern const struct setting_description settings[SETTING_COUNT];

const char *setting_text(enum setting setting); /* never NULL */
bool setting_on(enum setting setting);
bool setting_on_or(enum setting setting, bool when_auto);
uint64_t setting_size(enum setting setting);
uint64_t setting_nanoseconds(enum setting setting);

/* true, yes, on or a positive number; false, no, off or 0; in any case. Returns false for anything else. */
bool parse_switch(const char *text, bool *on);

/* Checks one "NAME=value" of the environment: fails for an unknown EPK_* name or a malformed value. */
bool settings_check(const char *assignment, struct error *err);
#endif
