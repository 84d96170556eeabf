/* A zone is the kind of an object's block and its generation, as one number. */
#ifndef HSD_FORMAT_ZONE_H
#define HSD_FORMAT_ZONE_H

#include <stdint.h>

enum { HSD_ZONE_KIND_BITS = 4 };

static inline uint32_t hsd_zone(uint32_t block_kind, uint32_t generation)
{
    return generation << HSD_ZONE_KIND_BITS | block_kind;
}

static inline uint32_t hsd_zone_kind(uint32_t zone)
{
    return zone & ((1u << HSD_ZONE_KIND_BITS) - 1);
}

static inline uint32_t hsd_zone_generation(uint32_t zone)
{
    return zone >> HSD_ZONE_KIND_BITS;
}

#endif
