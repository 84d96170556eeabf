#include "libdump/export/events.h"

#include "hsdump/text.h"

#include <stdlib.h>

enum { VARIABLE_SIZE = 0xffff, END_OF_EVENTS = 0xffff };

static const struct {
    uint16_t id, size;
    const char *description;
} kinds[HSD_EVENT_KINDS] = {
    [HSD_EVENT_RTS_IDENTIFIER] = {29, VARIABLE_SIZE, "runtime version"},
    [HSD_EVENT_PROGRAM_ARGUMENTS] = {30, VARIABLE_SIZE, "command line"},
    [HSD_EVENT_WALL_CLOCK] = {43, 16, "time of day"},
    [HSD_EVENT_HEAP_LIVE] = {51, 12, "live bytes"},
    [HSD_EVENT_PROFILE_BEGIN] = {160, VARIABLE_SIZE, "kind of heap profile"},
    [HSD_EVENT_COST_CENTRE] = {161, VARIABLE_SIZE, "cost centre"},
    [HSD_EVENT_SAMPLE_BEGIN] = {162, 8, "a census begins"},
    [HSD_EVENT_STACK_VALUE] = {163, VARIABLE_SIZE, "bytes of a cost-centre stack"},
    [HSD_EVENT_STRING_VALUE] = {164, VARIABLE_SIZE, "bytes of a named band"},
    [HSD_EVENT_SAMPLE_END] = {165, 8, "a census ends"},
    [HSD_EVENT_PROVENANCE] = {169, VARIABLE_SIZE, "source of an info table"},
};

static void put_number(FILE *out, uint64_t value, size_t bytes)
{
    while (bytes-- > 0)
        fputc((uint8_t)(value >> 8 * bytes), out);
}

void hsd_events_open(hsd_events *events, FILE *out)
{
    *events = (hsd_events){.out = out};
    fputs("hdrbhetb", out);
    for (size_t i = 0; i < HSD_EVENT_KINDS; i++) {
        fwrite("etb", sizeof "etb", 1, out);
        put_number(out, kinds[i].id, sizeof(uint16_t));
        put_number(out, kinds[i].size, sizeof(uint16_t));
        put_number(out, strlen(kinds[i].description), sizeof(uint32_t));
        fputs(kinds[i].description, out);
        put_number(out, 0, sizeof(uint32_t)); /* no extensions */
        fwrite("ete", sizeof "ete", 1, out);
    }
    fputs("hetehdredatb", out);
}

bool hsd_events_close(hsd_events *events)
{
    bool sound = !events->fields.failed;
    put_number(events->out, END_OF_EVENTS, sizeof(uint16_t));
    hsd_buffer_free(&events->fields);
    return sound;
}

void hsd_event_number(hsd_events *events, uint64_t value, size_t bytes)
{
    while (bytes-- > 0)
        hsd_buffer_put_byte(&events->fields, (uint8_t)(value >> 8 * bytes));
}

void hsd_event_text(hsd_events *events, const char *text, bool terminated)
{
    char *safe = hsd_text_escape(text, HSD_ESCAPE_CONTROLS);
    events->fields.failed |= !safe;
    if (safe)
        hsd_buffer_put(&events->fields, safe, hsd_text_fit(safe, HSD_EVENT_MAX_TEXT_BYTES));
    if (terminated)
        hsd_buffer_put_byte(&events->fields, 0);
    free(safe);
}

void hsd_event_write(hsd_events *events, hsd_event_kind kind)
{
    put_number(events->out, kinds[kind].id, sizeof(uint16_t));
    put_number(events->out, events->now_ns, sizeof(uint64_t));
    if (kinds[kind].size == VARIABLE_SIZE)
        put_number(events->out, events->fields.size, sizeof(uint16_t));
    if (events->fields.size)
        fwrite(events->fields.data, events->fields.size, 1, events->out);
    events->fields.size = 0;
}
