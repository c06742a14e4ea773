#include "tools/square/listing/screen.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct screen screen_on(FILE *stream)
{
    const char *refused = getenv("NO_COLOR"), *terminal = getenv("TERM");
    bool colour = isatty(fileno(stream)) && !(refused && *refused) && !(terminal && strcmp(terminal, "dumb") == 0);
    return (struct screen){stream, colour, 0};
}

static void put(struct screen *screen, enum tone tone, const char *text, size_t length)
{
    static const char *const codes[] = {[STRONG] = "1", [FAINT] = "2", [BAD] = "1;31", [GOOD] = "1;32"};
    if (screen->stream && screen->colour && tone != PLAIN && length)
        fprintf(screen->stream, "\033[%sm%.*s\033[0m", codes[tone], (int)length, text);
    else if (screen->stream)
        fwrite(text, 1, length, screen->stream);
}

void screen_blank(struct screen *screen)
{
    put(screen, PLAIN, "\n", 1);
    screen->lines++;
}

/* A number stays with its unit. */
static bool may_break(const char *text, size_t at)
{
    bool after_digit = text[at - 1] >= '0' && text[at - 1] <= '9';
    return text[at] == ' ' && !(after_digit && strcspn(text + at + 1, " ,.;)") <= 2);
}

void screen_text(struct screen *screen, const char *label, enum tone tone, const char *text)
{
    size_t indent = text_width(label);
    do {
        size_t end = text_offset(text, SCREEN_COLUMNS - indent), length = end;
        while (text[end] && length > 0 && !may_break(text, length))
            length--;
        length = length ? length : end;
        put(screen, FAINT, label, strlen(label));
        put(screen, tone, text, length);
        screen_blank(screen);
        text += length + strspn(text + length, " ");
        label = say_padded("", indent);
    } while (*text);
}

void screen_ends(struct screen *screen, enum tone left_tone, const char *left, enum tone right_tone, const char *right)
{
    right = say_within(right, SCREEN_COLUMNS - 30);
    size_t room = SCREEN_COLUMNS - text_width(right);
    left = say_within(left, room - 2);
    put(screen, left_tone, left, strlen(left));
    const char *gap = say_padded("", *right ? room - text_width(left) : 0);
    put(screen, PLAIN, gap, strlen(gap));
    put(screen, right_tone, right, strlen(right));
    screen_blank(screen);
}
