/* balance.h - the metrics that compare locations, computed for one call path at a time: a worker is idle for as long as
 * its master spends more time there, and computational imbalance is the distance from the mean. */
#ifndef CUBE_WRITER_BALANCE_H
#define CUBE_WRITER_BALANCE_H
#include "cube_writer/cube.h"

struct cube_balance;

/* Needs the metrics time, visits and comp. The result belongs to the cube. */
struct cube_balance *cube_balance_prepare(struct cube *cube);
void cube_balance_attach(struct cube *cube, struct cube_balance *balance, uint32_t metric, enum balance_rule rule);
#endif
