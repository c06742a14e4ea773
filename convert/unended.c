#include "convert/unended.h"

void unended_warn(struct convert_process *process, const struct convert_region *region, const struct convert_site *site)
{
    if (region->paradigm != OTF2_PARADIGM_USER)
        return;
    struct convert_site begin = site ? *site : (struct convert_site){region->file, region->line};
    char *place = begin.line ? xformat(" (%s:%u)", basename(begin.file), begin.line) : xstrdup("");
    convert_warn(process, "the region %s%s is begun but never ended, so what follows counts as inside it", region->name,
                 place);
    free(place);
}
