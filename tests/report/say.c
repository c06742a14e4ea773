/* Prints each argument as the listing would: a number in every unit, or ranges in JSON as a set of ranks. */
#include "tools/square/words.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        json_t *given = json_loads(argv[i], JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, NULL);
        double value = json_number_value(given);
        if (json_is_array(given))
            puts(say_ranges("rank", given));
        else
            printf("%s|%s|%s|%s|%s\n", say_amount(value, "sec"), say_amount(value, "bytes"), say_amount(value, "occ"),
                   say_percent(value), say_counted(value, "call"));
        json_decref(given);
    }
    return 0;
}
