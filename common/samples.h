/* samples.h - what the recorder, the converter and the replay must agree on about samples. */
#ifndef COMMON_SAMPLES_H
#define COMMON_SAMPLES_H

enum {
    SAMPLE_PERIOD_NS = 4000000, /* stored journals rely on it */
    SHORTEST_SAMPLED_NS = 1000, /* between two events; a shorter time is mostly the recorder's own, and shares none */
};
#endif
