/* timeline.h - what the page draws its timeline from. */
#ifndef SQUARE_PAGE_TIMELINE_H
#define SQUARE_PAGE_TIMELINE_H
#include "tools/square/page/page.h"

/* A new object: the report's timeline.json, or without one its waiting over time. NULL if it has neither. */
json_t *page_timeline(const struct page_content *content);
#endif
