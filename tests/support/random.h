/* Seeded numbers for property tests. */
#ifndef HSD_TESTS_RANDOM_H
#define HSD_TESTS_RANDOM_H

#include <stdint.h>

/* SplitMix64. Any state will do as a seed. */
static inline uint64_t test_random(uint64_t *state)
{
    uint64_t mixed = *state += 0x9e3779b97f4a7c15u;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9u;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111ebu;
    return mixed ^ mixed >> 31;
}

static inline uint64_t test_random_below(uint64_t *state, uint64_t limit)
{
    return limit ? test_random(state) % limit : 0;
}

#endif
