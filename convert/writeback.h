/* writeback.h - syncs a file in the background while it grows, so that the sync at the end has little to wait for. */
#ifndef CONVERT_WRITEBACK_H
#define CONVERT_WRITEBACK_H
#include <aio.h>
#include <stdbool.h>

/* Zeroed, it is idle. */
struct writeback {
    struct aiocb request;
    bool is_pending;
};

/* Does nothing while the last one is under way. Both return false, with errno, if that has failed: the kernel may not
 * report the error to a later sync. */
bool writeback_start(struct writeback *writeback, const char *path);
bool writeback_finish(struct writeback *writeback);
#endif
