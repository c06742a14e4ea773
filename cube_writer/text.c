#include "cube_writer/text.h"

#include <stdint.h>

/* The length of the printable character at `bytes`, or 0. */
static size_t printable_length(const unsigned char *bytes, size_t size)
{
    static const uint32_t lowest[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return bytes[0] >= ' ' && bytes[0] < 0x7f;
    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if (i >= size || (bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    int in_xml = code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) && code != 0xfffe && code != 0xffff;
    return code >= lowest[length] && in_xml ? length : 0;
}

void cube_clean_text(char *text, size_t size)
{
    for (size_t i = 0; i < size;) {
        size_t length = printable_length((const unsigned char *)text + i, size - i);
        if (!length)
            text[i] = text[i] == '\t' || text[i] == '\n' || text[i] == '\r' ? ' ' : '?';
        i += length ? length : 1;
    }
}
