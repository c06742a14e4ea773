/* transport.h - all that scout asks of MPI. It is built for each ABI, and loaded after the library of the job. */
#ifndef COMMON_TRANSPORT_H
#define COMMON_TRANSPORT_H
#include "common/communicator.h"

enum transport_scope { TRANSPORT_ALL, TRANSPORT_HOST, TRANSPORT_LEADERS /* the first rank of each host */ };
enum transport_type { TRANSPORT_UNSIGNED, TRANSPORT_SIGNED, TRANSPORT_DOUBLE }; /* all of 64 bits */

/* Named as in communicator.h, where they are described. */
struct transport {
    void (*start)(struct communicator *world);
    void (*end)(void);
    void (*reduce)(enum reduction operation, enum transport_type type, void *values, size_t count);
    void (*broadcast)(enum transport_scope scope, int root, void *bytes, size_t size);
    void (*host_barrier)(void);
    bool (*exchange)(const rank_buffers *outgoing, rank_buffers *incoming, bool busy);
    /* Between rank 0's arrays and each other rank's own; `arrays` is NULL on those. */
    void (*scatter)(const struct communicator *world, const byte_array *arrays, byte_array *own);
    void (*gather)(const struct communicator *world, const byte_array *own, byte_array *arrays);
    /* `setter` is OTF2_Archive_SetCollectiveCallbacks, which lies in scout if OTF2 is a static library. */
    void (*share_archive)(void *archive, void *setter);
};

#define TRANSPORT_SYMBOL "tarry_transport"

/* Loads an MPI library and its transport: the given one, or else the one that fits the launcher. */
const struct transport *transport_load(const char *library, struct error *err);
#endif
