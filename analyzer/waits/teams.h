/* teams.h - what the teams of threads show besides their needs: the time of forks and joins, the synchronisation
 * points, and the worst barrier. */
#ifndef ANALYZER_WAITS_TEAMS_H
#define ANALYZER_WAITS_TEAMS_H
#include "analyzer/waits/collector.h"

/* Not collective: a rank holds all threads of its processes. */
void ana_measure_teams(struct ana_collector *collector);
#endif
