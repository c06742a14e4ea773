/* otf2_words.h - CUBE's words for OTF2's paradigms and region roles, in both directions. */
#ifndef CUBE_WRITER_OTF2_WORDS_H
#define CUBE_WRITER_OTF2_WORDS_H
#include "cube_writer/cube.h"

const char *cube_paradigm_word(OTF2_Paradigm paradigm);
const char *cube_role_word(OTF2_RegionRole role);

/* From the region's words and name. */
struct region_properties cube_region_properties(const struct cube_region *region, enum region_origin origin);
#endif
