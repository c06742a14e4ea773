/* The calls of stdio. The C library's own reads and writes below them bypass our wrappers, so nothing counts twice. */
#include "epik/io/io.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

static int descriptor_of(FILE *stream)
{
    int saved_errno = errno, descriptor = stream ? fileno_unlocked(stream) : IO_NOT_YET_OPEN;
    errno = saved_errno;
    return descriptor;
}

#define ON_STREAM(type, symbol, title, kind, parameters, arguments, bytes) \
    IO_CALL(type, symbol, title, kind, parameters, arguments, descriptor_of(stream), bytes)

#define LOCKED_OR_NOT(form)                                                                                       \
    ON_STREAM(size_t, fread##form, "fread", READ, (void *to, size_t size, size_t count, FILE *stream),            \
              (to, size, count, stream), (size * result))                                                         \
    ON_STREAM(size_t, __fread##form##_chk, "fread", READ,                                                         \
              (void *to, size_t room, size_t size, size_t count, FILE *stream), (to, room, size, count, stream),  \
              (size * result))                                                                                    \
    ON_STREAM(size_t, fwrite##form, "fwrite", WRITE, (const void *from, size_t size, size_t count, FILE *stream), \
              (from, size, count, stream), (size * result))                                                       \
    ON_STREAM(char *, fgets##form, "fgets", READ, (char *to, int size, FILE *stream), (to, size, stream),         \
              result ? strlen(result) : 0)                                                                        \
    ON_STREAM(char *, __fgets##form##_chk, "fgets", READ, (char *to, size_t room, int size, FILE *stream),        \
              (to, room, size, stream), result ? strlen(result) : 0)                                              \
    ON_STREAM(int, fputs##form, "fputs", WRITE, (const char *text, FILE *stream), (text, stream),                 \
              result < 0 ? 0 : strlen(text))                                                                      \
    ON_STREAM(int, fflush##form, "fflush", OTHER, (FILE * stream), (stream), 0)

LOCKED_OR_NOT()
LOCKED_OR_NOT(_unlocked)

ON_STREAM(int, fputc, "fputc", WRITE, (int letter, FILE *stream), (letter, stream), result != EOF)
ON_STREAM(int, putc, "putc", WRITE, (int letter, FILE *stream), (letter, stream), result != EOF)
ON_STREAM(int, fgetc, "fgetc", READ, (FILE * stream), (stream), result != EOF)
ON_STREAM(int, getc, "getc", READ, (FILE * stream), (stream), result != EOF)
ON_STREAM(ssize_t, getline, "getline", READ, (char **line, size_t *size, FILE *stream), (line, size, stream), result)
ON_STREAM(ssize_t, getdelim, "getdelim", READ, (char **line, size_t *size, int end, FILE *stream),
          (line, size, end, stream), result)
ON_STREAM(ssize_t, __getdelim, "getline", READ, (char **line, size_t *size, int end, FILE *stream),
          (line, size, end, stream), result)
ON_STREAM(int, fseek, "fseek", OTHER, (FILE * stream, long by, int from), (stream, by, from), 0)
ON_STREAM(int, fseeko, "fseek", OTHER, (FILE * stream, off_t by, int from), (stream, by, from), 0)
ON_STREAM(int, fseeko64, "fseek", OTHER, (FILE * stream, off64_t by, int from), (stream, by, from), 0)
IO_CALL(int, puts, "puts", WRITE, (const char *text), (text), descriptor_of(stdout), result < 0 ? 0 : strlen(text) + 1)
IO_CALL(int, putchar, "putchar", WRITE, (int letter), (letter), descriptor_of(stdout), result != EOF)
IO_CALL(int, getchar, "getchar", READ, (void), (), descriptor_of(stdin), result != EOF)

ON_STREAM(int, vfprintf, "vfprintf", WRITE, (FILE * stream, const char *format, va_list rest), (stream, format, rest),
          result)
ON_STREAM(int, __vfprintf_chk, "vfprintf", WRITE, (FILE * stream, int level, const char *format, va_list rest),
          (stream, level, format, rest), result)
IO_CALL(int, vprintf, "vprintf", WRITE, (const char *format, va_list rest), (format, rest), descriptor_of(stdout),
        result)
IO_CALL(int, vdprintf, "vdprintf", WRITE, (int file, const char *format, va_list rest), (file, format, rest), file,
        result)
IO_CALL(int, __vdprintf_chk, "vdprintf", WRITE, (int file, int level, const char *format, va_list rest),
        (file, level, format, rest), file, result)

#define PRINTING(symbol, title, parameters, descriptor, real, arguments) \
    IO_WRAPPER(int, symbol, parameters)                                  \
    {                                                                    \
        IO_REGION(title, OTF2_REGION_ROLE_FILE_IO);                      \
        va_list rest;                                                    \
        va_start(rest, format);                                          \
        struct io_call call = IO_BEGIN(descriptor);                      \
        int result = IO_REAL(real) arguments;                            \
        io_end(&call, EXTRAS_IO_WRITE, result);                          \
        va_end(rest);                                                    \
        return result;                                                   \
    }

PRINTING(fprintf, "fprintf", (FILE * stream, const char *format, ...), descriptor_of(stream), vfprintf,
         (stream, format, rest))
PRINTING(printf, "printf", (const char *format, ...), descriptor_of(stdout), vfprintf, (stdout, format, rest))
PRINTING(__fprintf_chk, "fprintf", (FILE * stream, int level, const char *format, ...), descriptor_of(stream),
         __vfprintf_chk, (stream, level, format, rest))
PRINTING(__printf_chk, "printf", (int level, const char *format, ...), descriptor_of(stdout), __vfprintf_chk,
         (stdout, level, format, rest))
PRINTING(dprintf, "dprintf", (int file, const char *format, ...), file, vdprintf, (file, format, rest))
PRINTING(__dprintf_chk, "dprintf", (int file, int level, const char *format, ...), file, __vdprintf_chk,
         (file, level, format, rest))

/* Scanning does not say how much it has read. On a pipe the position stays -1, and no bytes are counted. */
static off64_t position_of(const struct io_call *call, FILE *stream)
{
    int saved_errno = errno;
    off64_t position = call->thread ? ftello64(stream) : 0;
    errno = saved_errno;
    return position;
}

#define SCANNING(standard)                                                                \
    IO_WRAPPER(int, standard##vfscanf, (FILE * stream, const char *format, va_list rest)) \
    {                                                                                     \
        IO_REGION("vfscanf", OTF2_REGION_ROLE_FILE_IO);                                   \
        struct io_call call = IO_BEGIN(descriptor_of(stream));                            \
        off64_t before = position_of(&call, stream);                                      \
        int result = IO_REAL(standard##vfscanf)(stream, format, rest);                    \
        io_end(&call, EXTRAS_IO_READ, position_of(&call, stream) - before);               \
        return result;                                                                    \
    }                                                                                     \
    IO_WRAPPER(int, standard##fscanf, (FILE * stream, const char *format, ...))           \
    {                                                                                     \
        IO_REGION("fscanf", OTF2_REGION_ROLE_FILE_IO);                                    \
        va_list rest;                                                                     \
        va_start(rest, format);                                                           \
        struct io_call call = IO_BEGIN(descriptor_of(stream));                            \
        off64_t before = position_of(&call, stream);                                      \
        int result = IO_REAL(standard##vfscanf)(stream, format, rest);                    \
        io_end(&call, EXTRAS_IO_READ, position_of(&call, stream) - before);               \
        va_end(rest);                                                                     \
        return result;                                                                    \
    }

SCANNING()
SCANNING(__isoc99_)
SCANNING(__isoc23_)

#define OPENING(symbol, title, parameters, arguments)        \
    IO_WRAPPER(FILE *, symbol, parameters)                   \
    {                                                        \
        IO_REGION(title, OTF2_REGION_ROLE_FILE_IO_METADATA); \
        struct io_call call = IO_BEGIN(IO_NOT_YET_OPEN);     \
        FILE *result = IO_REAL(symbol) arguments;            \
        io_end_opening(&call, descriptor_of(result));        \
        return result;                                       \
    }

OPENING(fopen, "fopen", (const char *path, const char *mode), (path, mode))
OPENING(fopen64, "fopen", (const char *path, const char *mode), (path, mode))
OPENING(freopen, "freopen", (const char *path, const char *mode, FILE *stream), (path, mode, stream))
OPENING(freopen64, "freopen", (const char *path, const char *mode, FILE *stream), (path, mode, stream))

#define CLOSING(symbol)                                        \
    IO_WRAPPER(int, symbol, (FILE * stream))                   \
    {                                                          \
        IO_REGION(#symbol, OTF2_REGION_ROLE_FILE_IO_METADATA); \
        int descriptor = descriptor_of(stream);                \
        struct io_call call = IO_BEGIN(descriptor);            \
        int result = IO_REAL(symbol)(stream);                  \
        io_forget(descriptor);                                 \
        io_end(&call, EXTRAS_IO_OTHER, 0);                     \
        return result;                                         \
    }

CLOSING(fclose)
CLOSING(pclose)
