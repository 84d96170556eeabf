#include "libdump/graph/links.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* Which of the first few targets is the object; HSD_FEW_EDGES if none. It takes no branch. */
HSD_HOT uint32_t place_among_few(const hsd_node *targets, hsd_node object)
{
#ifdef __SSE2__
    __m128i equal =
        _mm_cmpeq_epi32(_mm_loadu_si128((const __m128i *)targets), _mm_set1_epi32((int)object));
    unsigned bits = (unsigned)_mm_movemask_ps(_mm_castsi128_ps(equal));
#else
    unsigned bits = 0;
    for (unsigned i = 0; i < HSD_FEW_EDGES; i++)
        bits |= (unsigned)(targets[i] == object) << i;
#endif
    return (uint32_t)__builtin_ctz(bits | 1 << HSD_FEW_EDGES);
}

HSD_HOT void find_links(const hsd_graph *graph, hsd_run objects, bool has_few_forms,
                        uint64_t *restrict links)
{
    const hsd_narrow_array first_edge = graph->first_edge;
    const hsd_node *holders = graph->holder, *all_targets = graph->targets, top = graph->top;
    const uint16_t *forms = graph->form_of.offsets;
    for (size_t at = objects.first; at < objects.end; at++, links++) {
        const hsd_node object = (hsd_node)at, holder = holders[at];
        if (__builtin_expect(holder == top, false)) {
            *links = HSD_NO_LINK;
            continue;
        }
        const uint64_t above = has_few_forms ? forms[holder] : hsd_graph_form_index(graph, holder);
        const uint64_t own = has_few_forms ? forms[at] : hsd_graph_form_index(graph, object);
        const hsd_node *targets = all_targets + hsd_narrow_at(&first_edge, holder);
        uint64_t edge = place_among_few(targets, object);
        /* Further on, all edges that have no slot count as one. */
        if (__builtin_expect(edge == HSD_FEW_EDGES, false))
            while (edge < HSD_ITEMS(&graph->forms, hsd_form)[above].slot_count &&
                   targets[edge] != object)
                edge++;
        *links = hsd_link(above, edge, own);
    }
}

void hsd_links_of(const hsd_graph *graph, hsd_run objects, uint64_t *links)
{
    for (; objects.first < objects.end && objects.first < graph->static_count; objects.first++)
        *links++ = HSD_NO_LINK;
    /* Numbers so small are stored as they are. */
    if (HSD_COUNT(&graph->forms, hsd_form) <= UINT16_MAX)
        find_links(graph, objects, true, links);
    else
        find_links(graph, objects, false, links);
}
