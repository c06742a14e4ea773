/* io.h - the adapter for file I/O: what the preloaded wrappers of POSIX and stdio calls share. Each call is a region
 * with a record of its file, bytes and time. */
#ifndef EPIK_IO_IO_H
#define EPIK_IO_IO_H
/* The wrappers define each symbol under its own name, which the headers must not redirect or inline. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS

#include "epik/adapter/interpose.h"
#include "journal/extras.h"

#include <otf2/OTF2_Definitions.h>

struct io_call {
    struct epk_thread *thread; /* NULL if it is not recorded */
    uint64_t begin;
    uint32_t file;
};

enum { IO_NO_FILE = EXTRAS_MOST_FILES, IO_NOT_YET_OPEN = -2 };

/* None of these changes errno. A call on a descriptor of -1 is not recorded: its stream lies in memory. */
struct io_call io_begin(struct epk_region *region, const void *site, int descriptor);
void io_end(const struct io_call *call, enum extras_io_kind kind, int64_t bytes); /* negative bytes count as 0 */
void io_end_opening(struct io_call *call, int descriptor);

/* files.c: a file's number, which is defined at its first use. */
uint32_t io_file_of(int descriptor);
void io_forget(int descriptor); /* it may now stand for another file */

#define IO_REGION(title, region_role)   \
    static struct epk_region region = { \
        .name = title, .file = "POSIX", .paradigm = OTF2_PARADIGM_NONE, .role = region_role}
#define IO_ROLE(kind) ((kind) == EXTRAS_IO_OTHER ? OTF2_REGION_ROLE_FILE_IO_METADATA : OTF2_REGION_ROLE_FILE_IO)
#define IO_BEGIN(descriptor) io_begin(&region, __builtin_return_address(0), descriptor)

/* Defines the symbol under a C name of our own, so that no macro or declaration of the C library is in the way. */
#define IO_WRAPPER(type, symbol, parameters)                   \
    EPK_EXPORT type wrap_##symbol parameters __asm__(#symbol); \
    type wrap_##symbol parameters

#define IO_REAL(symbol) EPK_NEXT(wrap_##symbol, #symbol)

/* `bytes` may use `result`. */
#define IO_CALL(type, symbol, title, kind, parameters, arguments, descriptor, bytes) \
    IO_WRAPPER(type, symbol, parameters)                                             \
    {                                                                                \
        IO_REGION(title, IO_ROLE(EXTRAS_IO_##kind));                                 \
        struct io_call call = IO_BEGIN(descriptor);                                  \
        type result = IO_REAL(symbol) arguments;                                     \
        if (call.thread)                                                             \
            io_end(&call, EXTRAS_IO_##kind, (int64_t)(bytes));                       \
        return result;                                                               \
    }
#endif
