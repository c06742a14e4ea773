/* saved_profile.h - reads a profile that the recorder has saved, and checks it. */
#ifndef CONVERT_SUMMARY_SAVED_PROFILE_H
#define CONVERT_SUMMARY_SAVED_PROFILE_H
#include "journal/profile/profile.h"

/* Into a zeroed profile, which must be released after a failure too. */
bool saved_profile_read(int file, const struct profile_header *header, struct profile *profile);
#endif
