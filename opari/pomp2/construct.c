/* A description reads "81*regionType=critical*sscl=/a.c:6:6*escl=/a.c:7:7*criticalName=a**". sscl and escl give file,
 * first line and last line of the directive's beginning and end. */
#include "opari/pomp2/construct.h"

#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_VALUE = 1024, LONGEST_NAME = 320, TEXT_SIZE = LONGEST_VALUE + 4 * LONGEST_NAME };

static const struct kind {
    const char *type, *block;
    uint8_t role, block_role;
} kinds[] = {
    {"for", .role = OTF2_REGION_ROLE_LOOP},
    {"do", .role = OTF2_REGION_ROLE_LOOP},
    {"workshare", .role = OTF2_REGION_ROLE_WORKSHARE},
    {"master", .role = OTF2_REGION_ROLE_MASTER},
    {"barrier", .role = OTF2_REGION_ROLE_BARRIER},
    {"atomic", .role = OTF2_REGION_ROLE_ATOMIC},
    {"flush", .role = OTF2_REGION_ROLE_FLUSH},
    {"sections", "section", OTF2_REGION_ROLE_SECTIONS, OTF2_REGION_ROLE_SECTION},
    {"single", "single sblock", OTF2_REGION_ROLE_SINGLE, OTF2_REGION_ROLE_SINGLE_SBLOCK},
    {"critical", "critical sblock", OTF2_REGION_ROLE_CRITICAL, OTF2_REGION_ROLE_CRITICAL_SBLOCK},
    {"ordered", "ordered sblock", OTF2_REGION_ROLE_ORDERED, OTF2_REGION_ROLE_ORDERED_SBLOCK},
    {NULL, .role = OTF2_REGION_ROLE_UNKNOWN},
};

/* Leaves the value empty if the key is absent. */
static char *find_value(const char *description, const char *key, char value[static LONGEST_VALUE])
{
    size_t key_length = strlen(key), length = 0;
    const char *star = strchr(description, '*');
    while (star && star[1] != '*' && (strncmp(star + 1, key, key_length) != 0 || star[1 + key_length] != '='))
        star = strchr(star + 1, '*');
    if (star && star[1] != '*')
        for (star += key_length + 2; *star && *star != '*' && length + 1 < LONGEST_VALUE; star++)
            value[length++] = *star;
    value[length] = '\0';
    return value;
}

/* Cuts ":<line>" off the end. */
static uint32_t take_line(char *place)
{
    char *colon = strrchr(place, ':');
    if (!colon)
        return 0;
    *colon = '\0';
    return (uint32_t)strtoul(colon + 1, NULL, 10);
}

static struct epk_region directive(char *name, const char *words, uint8_t role, const char *file, uint32_t line,
                                   uint32_t last_line)
{
    snprintf(name, LONGEST_NAME, "!$omp %.32s @%.256s:%u", words, basename(file), line);
    bool only_waits = role == OTF2_REGION_ROLE_BARRIER || role == OTF2_REGION_ROLE_IMPLICIT_BARRIER ||
                      role == OTF2_REGION_ROLE_CRITICAL || role == OTF2_REGION_ROLE_ORDERED;
    return (struct epk_region){
        name, file, line, last_line, OTF2_PARADIGM_OPENMP, role, .flags = only_waits ? 0 : JOURNAL_RUNS_PROGRAM};
}

static void describe(struct construct *construct, const char *description)
{
    char value[LONGEST_VALUE], *file = construct->text, (*names)[LONGEST_NAME] = (void *)(file + LONGEST_VALUE);
    take_line(find_value(description, "sscl", file));
    uint32_t line = take_line(file), last_line = take_line(find_value(description, "escl", value));
    find_value(description, "criticalName", value);
    construct->lock = hash_bytes(value, strlen(value)) | 1ULL << 63;

    if (*find_value(description, "userRegionName", value)) {
        snprintf(names[0], LONGEST_NAME, "%.*s", LONGEST_NAME - 1, value);
        construct->main = (struct epk_region){
            names[0], file, line, last_line, OTF2_PARADIGM_USER, OTF2_REGION_ROLE_CODE, .flags = JOURNAL_RUNS_PROGRAM};
        return;
    }
    const char *type = find_value(description, "regionType", value);
    if (!strncmp(type, "parallel", strlen("parallel")))
        type += strlen("parallel");
    const struct kind *kind = kinds;
    while (kind->type && strcmp(kind->type, type) != 0)
        kind++;
    construct->parallel = directive(names[0], "parallel", OTF2_REGION_ROLE_PARALLEL, file, line, last_line);
    construct->main = directive(names[1], type, kind->role, file, line, last_line);
    construct->block = directive(names[2], kind->block ? kind->block : type, kind->block_role, file, line, last_line);
    construct->barrier =
        directive(names[3], "implicit barrier", OTF2_REGION_ROLE_IMPLICIT_BARRIER, file, last_line, last_line);
}

struct construct *construct_assign(pomp2_handle *handle, const char *description)
{
    static struct construct nameless = {{.name = "?"}, {.name = "?"}, {.name = "?"}, {.name = "?"}, .lock = 1};
    size_t size = sizeof(struct construct) + TEXT_SIZE;
    struct construct *construct = description ? epk_allocate(size) : NULL, *earlier = NULL;
    if (!construct)
        return &nameless;
    describe(construct, description);
    if (atomic_compare_exchange_strong(handle, &earlier, construct))
        return construct;
    epk_release(construct, size);
    return earlier;
}
