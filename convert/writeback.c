#include "convert/writeback.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

bool writeback_finish(struct writeback *writeback)
{
    const struct aiocb *request = &writeback->request;
    if (!writeback->is_pending)
        return true;
    int error;
    while ((error = aio_error(request)) == EINPROGRESS)
        aio_suspend(&request, 1, NULL);
    aio_return(&writeback->request);
    close(request->aio_fildes);
    writeback->is_pending = false;
    errno = error;
    return !error || error == EINVAL; /* this file system has no such call */
}

bool writeback_start(struct writeback *writeback, const char *path)
{
    if (writeback->is_pending && aio_error(&writeback->request) == EINPROGRESS)
        return true;
    if (!writeback_finish(writeback))
        return false;
    int file = open(path, O_WRONLY | O_CLOEXEC);
    writeback->request = (struct aiocb){.aio_fildes = file, .aio_sigevent.sigev_notify = SIGEV_NONE};
    writeback->is_pending = file >= 0 && aio_fsync(O_DSYNC, &writeback->request) == 0;
    if (file >= 0 && !writeback->is_pending)
        close(file);
    return true;
}
