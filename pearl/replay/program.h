/* program.h - the two halves of the replay. Private to pearl/replay/.
 *
 * The rank that holds a location *compiles* it, a stretch of the run at a time, into a program of a few instructions
 * for each call. That is the work that grows with the events. The programs are *evaluated* on the rank that holds the
 * first of a block of locations. Neighbours wait for each other at every step, so evaluating them apart would cost an
 * exchange for each step of the run.
 *
 * A program works on its location's *shift*: for each scenario, how much later than recorded it is. */
#ifndef PEARL_REPLAY_PROGRAM_H
#define PEARL_REPLAY_PROGRAM_H
#include "pearl/replay/replay.h"

enum replay_operation {
    REPLAY_ADD,      /* then a float for each scenario */
    REPLAY_GATE,     /* then the time at which its needs were met, and the waiting, which it takes out */
    REPLAY_NEED,     /* then the source, its time and the scenarios; `count` is added to the source's uses */
    REPLAY_HOLD,     /* then the source, which will be used once more */
    REPLAY_ADOPT,    /* then the source, whose shift replaces this one */
    REPLAY_PUBLISH,  /* then the source; `rank` uses it `count` times */
    REPLAY_VANISH,   /* nobody waits for this location any more */
    REPLAY_END,      /* then the time */
    REPLAY_ARRIVE,   /* then the time, at which a gap between stretches begins */
    REPLAY_CATCH_UP, /* then that time; it goes on no earlier than the last has arrived */
    REPLAY_REPORT,   /* then the time, and the location with the call path, of a moment; `count` is whether it waits */
};

struct replay_instruction {
    uint32_t operation : 4, rank : 28;
    int32_t count;
};

union replay_word {
    struct replay_instruction instruction;
    uint64_t value;
    float pair[2];
};
typedef ARRAY(union replay_word) replay_word_array;

/* An active message; the words follow. */
struct replay_segment {
    uint32_t location; /* PEARL_NONE for a hub, whose program is whole */
    uint32_t length;
};

/* `width` is the number of scenarios, rounded up to a multiple of 4, and `block` that of the locations in a block. */

struct replay_evaluator *replay_evaluator_open(const struct pearl_trace *trace, struct exchange *exchange, size_t width,
                                               uint32_t block, uint32_t *segment_handler);
/* Collective. Between the programs that arrive at a gap and those that catch up there. */
void replay_evaluator_share_arrivals(struct replay_evaluator *evaluator);
/* Collective. Runs what is left, and gives the latest end of each scenario. */
void replay_evaluator_finish(struct replay_evaluator *evaluator, double *ends);
/* Returns the moments that were reported on this rank. */
byte_array replay_evaluator_close(struct replay_evaluator *evaluator);

struct replay_compiler *replay_compiler_open(const struct pearl_graph *graph, const struct pearl_scenario *scenarios,
                                             size_t count, size_t width, uint32_t block); /* collective */
/* Before any is compiled. Returns the time of the last event that a watch of this rank's locations needs. */
uint64_t replay_compiler_watch(struct replay_compiler *compiler, const pearl_watch_array *watches);
/* Sends the programs of all locations and hubs up to a time. */
void replay_compile(struct replay_compiler *compiler, uint64_t until, struct exchange *exchange,
                    uint32_t segment_handler);
/* Sends an instruction of one of those two kinds for the locations that are in a gap at the time up to which all is
 * sent.
 */
void replay_compile_gap(struct replay_compiler *compiler, uint64_t time, enum replay_operation operation,
                        struct exchange *exchange, uint32_t segment_handler);
void replay_compiler_close(struct replay_compiler *compiler);
#endif
