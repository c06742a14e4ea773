/* balance.h - the metrics that compare locations: idle threads and
 * computational imbalance. */
#ifndef CUBE_WRITER_BALANCE_H
#define CUBE_WRITER_BALANCE_H
#include "cube_writer/cube.h"

enum cube_balance_rule {
    CUBE_IDLE = 1,
    CUBE_LIMITED,
    CUBE_IMBALANCE,
    CUBE_ABOVE,
    CUBE_ABOVE_SINGLE,
    CUBE_BELOW,
    CUBE_BYPASS,
    CUBE_SINGULARITY,
};

struct cube_balance;

/* Needs the metrics time, visits and comp. The result belongs to the cube. */
struct cube_balance *cube_balance_prepare(struct cube *cube);
void cube_balance_attach(struct cube *cube, struct cube_balance *balance, uint32_t metric, enum cube_balance_rule rule);
#endif
