/* ranking.h - merges the statistics of all ranks, and sorts them by total. A waiting call path is a pattern together
 * with a call path on which it takes time; later phases name one by its index in `longest`. */
#ifndef ANALYZER_WAITS_RANKING_H
#define ANALYZER_WAITS_RANKING_H
#include "analyzer/waits/statistics.h"

enum { ANA_MOST_RANKED_PATHS = 1000 };

struct ana_ranking {
    ana_path_statistics_array all;     /* on rank 0 alone */
    ana_path_statistics_array longest; /* the waiting call paths with the most time; the same on every rank */
};

/* Collective. The caller frees the result. */
struct ana_ranking ana_rank_waiting_paths(const struct communicator *world, const struct ana_patterns *patterns,
                                          const struct ana_statistics *statistics);
void ana_ranking_free(struct ana_ranking *ranking);
#endif
