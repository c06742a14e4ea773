#include "opari/hot.h"

#include "common/settings.h"
#include "journal/extras.h"

#include <string.h>

void hot_throttle(struct hot *hot, const char *name)
{
    if (setting_on(SETTING_THROTTLE) && !atomic_exchange(&hot->is_throttled, true))
        epk_define(EXTRAS_DEFINE_THROTTLED, EPK_FIELDS(0, epk_now()), name, strlen(name) + 1);
}
