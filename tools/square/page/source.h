/* source.h - the files of the hot code for the page, with the time and the waiting of each line. */
#ifndef SQUARE_PAGE_SOURCE_H
#define SQUARE_PAGE_SOURCE_H
#include "tools/square/page/page.h"

/* A new object. Says which files it cannot show, and why. */
json_t *page_source(const struct page_content *content);
#endif
