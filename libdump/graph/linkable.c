#include "libdump/graph/linkable.h"

size_t hsd_keep_linkable_portably(const hsd_graph *graph, const uint32_t *targets, size_t count,
                                  hsd_node *kept, uint8_t *is_linkable)
{
    const hsd_node top = graph->top, statics = graph->static_count;
    const uint64_t *constants = graph->constants;
    size_t length = 0;
    for (size_t first = 0; first < count; first += HSD_LINKABLE_STEP) {
        unsigned bits = 0;
        for (size_t i = 0; i < HSD_LINKABLE_STEP && first + i < count; i++) {
            hsd_node target = kept[length] = targets[first + i];
            unsigned is_kept =
                (target < top) & !hsd_bit(constants, target < statics ? target : statics);
            length += is_kept;
            bits |= is_kept << i;
        }
        is_linkable[first / HSD_LINKABLE_STEP] = (uint8_t)bits;
    }
    return length;
}

#ifdef __x86_64__
#include <immintrin.h>

/* For each set of eight bits, the places of those that are set, one in each byte. */
static void list_places(uint64_t places[UINT8_MAX + 1])
{
    places[0] = 0;
    for (unsigned bits = 1; bits <= UINT8_MAX; bits++)
        places[bits] = places[bits & (bits - 1)] << 8 | (unsigned)__builtin_ctz(bits);
}

/* The count is a multiple of HSD_LINKABLE_STEP. */
__attribute__((target("avx2"))) static size_t keep_with_avx2(const hsd_graph *graph,
                                                             const uint32_t *targets, size_t count,
                                                             hsd_node *kept, uint8_t *is_linkable)
{
    const __m256i top = _mm256_set1_epi32((int)graph->top), last_bit = _mm256_set1_epi32(31);
    const __m256i statics = _mm256_set1_epi32((int)graph->static_count);
    const int *constants = (const int *)graph->constants;
    uint64_t places[UINT8_MAX + 1];
    size_t length = 0;
    list_places(places);
    for (size_t first = 0; first < count; first += HSD_LINKABLE_STEP) {
        __m256i ids = _mm256_loadu_si256((const __m256i *)(targets + first));
        __m256i is_outside = _mm256_cmpeq_epi32(_mm256_max_epu32(ids, top), ids);
        __m256i index = _mm256_min_epu32(ids, statics);
        __m256i words = _mm256_i32gather_epi32(constants, _mm256_srli_epi32(index, 5), 4);
        __m256i is_constant = _mm256_sllv_epi32(words, _mm256_andnot_si256(index, last_bit));
        uint8_t bits = (uint8_t)~_mm256_movemask_ps(
            _mm256_castsi256_ps(_mm256_or_si256(is_outside, is_constant)));
        __m256i order = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((long long)places[bits]));
        _mm256_storeu_si256((__m256i *)(kept + length), _mm256_permutevar8x32_epi32(ids, order));
        length += (size_t)__builtin_popcount(bits);
        is_linkable[first / HSD_LINKABLE_STEP] = bits;
    }
    return length;
}
#endif

size_t hsd_keep_linkable(const hsd_graph *graph, const uint32_t *targets, size_t count,
                         hsd_node *kept, uint8_t *is_linkable)
{
    size_t done = 0, length = 0;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        done = count - count % HSD_LINKABLE_STEP;
        length = keep_with_avx2(graph, targets, done, kept, is_linkable);
    }
#endif
    return length + hsd_keep_linkable_portably(graph, targets + done, count - done, kept + length,
                                               is_linkable + done / HSD_LINKABLE_STEP);
}
