/* The wrappers of the calls on descriptors. Large-file and fortified forms are recorded under the plain name. */
#include "epik/io/io.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/uio.h>

#define TRANSFER(symbol, title, kind, parameters, arguments) \
    IO_CALL(ssize_t, symbol, title, kind, parameters, arguments, fd, result)

TRANSFER(read, "read", READ, (int fd, void *to, size_t size), (fd, to, size))
TRANSFER(__read_chk, "read", READ, (int fd, void *to, size_t size, size_t room), (fd, to, size, room))
TRANSFER(write, "write", WRITE, (int fd, const void *from, size_t size), (fd, from, size))
TRANSFER(readv, "readv", READ, (int fd, const struct iovec *parts, int count), (fd, parts, count))
TRANSFER(writev, "writev", WRITE, (int fd, const struct iovec *parts, int count), (fd, parts, count))

#define WITH_OFFSET(width, offset_type)                                                                           \
    TRANSFER(pread##width, "pread", READ, (int fd, void *to, size_t size, offset_type at), (fd, to, size, at))    \
    TRANSFER(__pread##width##_chk, "pread", READ, (int fd, void *to, size_t size, offset_type at, size_t room),   \
             (fd, to, size, at, room))                                                                            \
    TRANSFER(pwrite##width, "pwrite", WRITE, (int fd, const void *from, size_t size, offset_type at),             \
             (fd, from, size, at))                                                                                \
    TRANSFER(preadv##width, "preadv", READ, (int fd, const struct iovec *parts, int count, offset_type at),       \
             (fd, parts, count, at))                                                                              \
    TRANSFER(pwritev##width, "pwritev", WRITE, (int fd, const struct iovec *parts, int count, offset_type at),    \
             (fd, parts, count, at))                                                                              \
    IO_CALL(offset_type, lseek##width, "lseek", OTHER, (int fd, offset_type by, int from), (fd, by, from), fd, 0) \
    IO_CALL(int, ftruncate##width, "ftruncate", OTHER, (int fd, offset_type size), (fd, size), fd, 0)

WITH_OFFSET(, off_t)
WITH_OFFSET(64, off64_t)

#define WITH_FLAGS(symbol, title, kind, offset_type)                                                         \
    TRANSFER(symbol, title, kind, (int fd, const struct iovec *parts, int count, offset_type at, int flags), \
             (fd, parts, count, at, flags))

WITH_FLAGS(preadv2, "preadv", READ, off_t)
WITH_FLAGS(preadv64v2, "preadv", READ, off64_t)
WITH_FLAGS(pwritev2, "pwritev", WRITE, off_t)
WITH_FLAGS(pwritev64v2, "pwritev", WRITE, off64_t)

IO_CALL(int, fsync, "fsync", OTHER, (int fd), (fd), fd, 0)
IO_CALL(int, fdatasync, "fdatasync", OTHER, (int fd), (fd), fd, 0)

#define OPENING(symbol, title, parameters, arguments, preparation) \
    IO_WRAPPER(int, symbol, parameters)                            \
    {                                                              \
        IO_REGION(title, OTF2_REGION_ROLE_FILE_IO_METADATA);       \
        preparation;                                               \
        struct io_call call = IO_BEGIN(IO_NOT_YET_OPEN);           \
        int fd = IO_REAL(symbol) arguments;                        \
        io_end_opening(&call, fd);                                 \
        return fd;                                                 \
    }

#define TAKE_MODE                                                                                   \
    va_list rest;                                                                                   \
    va_start(rest, flags);                                                                          \
    mode_t mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0; \
    va_end(rest)

#define OPENINGS(width)                                                                                              \
    OPENING(open##width, "open", (const char *path, int flags, ...), (path, flags, mode), TAKE_MODE)                 \
    OPENING(openat##width, "openat", (int in, const char *path, int flags, ...), (in, path, flags, mode), TAKE_MODE) \
    OPENING(__open##width##_2, "open", (const char *path, int flags), (path, flags), )                               \
    OPENING(__openat##width##_2, "openat", (int in, const char *path, int flags), (in, path, flags), )               \
    OPENING(creat##width, "creat", (const char *path, mode_t mode), (path, mode), )

OPENINGS()
OPENINGS(64)

IO_WRAPPER(int, close, (int fd))
{
    IO_REGION("close", OTF2_REGION_ROLE_FILE_IO_METADATA);
    struct io_call call = IO_BEGIN(fd);
    int result = IO_REAL(close)(fd);
    io_forget(fd);
    io_end(&call, EXTRAS_IO_OTHER, 0);
    return result;
}

IO_WRAPPER(int, dup2, (int from, int to))
{
    int result = IO_REAL(dup2)(from, to);
    io_forget(to);
    return result;
}

IO_WRAPPER(int, dup3, (int from, int to, int flags))
{
    int result = IO_REAL(dup3)(from, to, flags);
    io_forget(to);
    return result;
}
