/* collectives.h - matches collective operations: the k-th operation on a communicator is the same on all its
 * members. Their records are sent to one rank of the analyzer, chosen by a hash, which works out who depends on
 * whom. */
#ifndef PEARL_MATCH_COLLECTIVES_H
#define PEARL_MATCH_COLLECTIVES_H
#include "common/exchange.h"
#include "pearl/trace.h"

struct pearl_participant {
    struct pearl_endpoint begin, end;
    uint64_t sent, received;
    uint32_t process, root, sources;
    uint32_t path; /* of the call that ends it, in the tree of the whole trace */
    uint8_t shape, operation;

    /* Set by pearl_assign_roles. */
    bool takes_part;    /* it waited, was waited for, or the operation held up all alike */
    uint32_t cause;     /* the participant whose start it needed, or PEARL_NONE */
    uint64_t first_end; /* of those that take part */
};

struct pearl_instance {
    enum pearl_shape shape;
    uint32_t comm;
    struct pearl_participant *participants; /* in the order of their ranks */
    uint32_t count;
    uint32_t second_group; /* the first participant of an inter-communicator's other group, or `count` */
    uint32_t root;         /* a participant, or PEARL_NONE */
    bool nonblocking;
    bool is_under_way; /* nobody has left it where the trace is cut off */
    bool held_up_all;  /* until the last had started; set by pearl_assign_roles */
};

struct pearl_participant_range {
    uint32_t first, end;
};

typedef void (*pearl_instance_visitor)(void *context, const struct pearl_instance *instance);

/* Collective. Visits every complete instance once, on some rank, with its roles assigned, and notes the others in
 * the trace's problems. The visitor may send on the exchange. */
void pearl_match_collectives(struct pearl_trace *trace, struct exchange *exchange, pearl_instance_visitor visit,
                             void *context);

void pearl_assign_roles(const struct pearl_defs *defs, struct pearl_instance *instance);

/* Whether data, or in a barrier the permission to go on, leaves and reaches a participant. */
bool pearl_contributes(const struct pearl_instance *instance, uint32_t participant);
bool pearl_depends(const struct pearl_instance *instance, uint32_t participant);

/* The participant that is the k-th of those which the trace names as the waiter's sources, or PEARL_NONE. */
uint32_t pearl_named_source(const struct pearl_defs *defs, const struct pearl_instance *instance, uint32_t waiter,
                            uint32_t k, struct pearl_participant_range senders);
#endif
