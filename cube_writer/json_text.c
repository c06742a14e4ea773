#include "cube_writer/json_text.h"

#include "common/memory.h"
#include "cube_writer/text.h"

#include <stdlib.h>
#include <string.h>

json_t *cube_json_text(const char *text)
{
    char *clean = xstrdup(text);
    cube_clean_text(clean, strlen(clean));
    json_t *string = json_string(clean);
    free(clean);
    return string;
}
