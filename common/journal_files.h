/* journal_files.h - one process's journals as files. `entry` is the path of its directory in the experiment, or of the
 * link that leads to it on a host's own disk. The recorder uses these too, so they never end the process. */
#ifndef COMMON_JOURNAL_FILES_H
#define COMMON_JOURNAL_FILES_H
#include <stdbool.h>

#define JOURNAL_FILES_LOCAL_PREFIX "epik." /* of the directory on a host's own disk */

/* Whether the name is one that the recorder gives: <host>.<pid>.<start in hexadecimal nanoseconds>. */
bool journal_files_are_named(const char *name);

/* Whether a file in that directory holds the definitions of a worker. */
bool journal_files_is_of_worker(const char *file);

/* Takes no other file along, and follows only a link that the recorder made. */
void journal_files_remove(const char *entry);

/* Replaces the recorder's link by the journals that it leads to. On failure they stay where they are; errno says why.
 */
bool journal_files_fetch(const char *entry);
#endif
