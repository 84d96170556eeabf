#include "libdump/graph/links.h"

enum { FORM_BITS = 19, EDGE_BITS = 9, SPARE_BITS = 16 };

_Static_assert(HSD_FIXED_MAX_WORDS < 1 << EDGE_BITS, "an edge that has a slot must fit");

/* The first edge to the object, but all that have no slot may count as one. */
HSD_HOT uint32_t edge_to(const hsd_graph *graph, hsd_node holder, uint64_t form, hsd_node object)
{
    const hsd_node *targets = graph->targets + hsd_graph_first_edge(graph, holder);
    uint32_t edge = targets[0] != object;
    if (targets[edge] == object)
        return edge;
    while (++edge < HSD_ITEMS(&graph->forms, hsd_form)[form].slot_count && targets[edge] != object)
        ;
    return edge;
}

HSD_HOT void find_links(const hsd_graph *graph, hsd_run objects, bool has_few_forms,
                        uint64_t *restrict links)
{
    const uint16_t *forms = graph->form_of.offsets;
    for (hsd_node object = objects.first; object < objects.end; object++, links++) {
        const hsd_node holder = graph->holder[object];
        *links = HSD_NO_LINK;
        if (holder == graph->top)
            continue;
        const uint64_t above = has_few_forms ? forms[holder] : hsd_graph_form_index(graph, holder);
        const uint64_t own = has_few_forms ? forms[object] : hsd_graph_form_index(graph, object);
        /* A map's hash hardly depends on the upper bits, so the lower ones get some of each. */
        const uint64_t link = (above << EDGE_BITS | edge_to(graph, holder, above, object)) + 1;
        if ((above | own) >> FORM_BITS == 0)
            *links = ((link << FORM_BITS) + (link ^ own) % (1 << FORM_BITS)) << SPARE_BITS;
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
