#include "format/facts.h"

enum { FACT_NUMBER, FACT_TEXT };

void hsd_facts_put_number(hsd_buffer *facts, const char *name, uint64_t number)
{
    hsd_buffer_put_text(facts, name);
    hsd_buffer_put_varint(facts, FACT_NUMBER);
    hsd_buffer_put_varint(facts, number);
}

void hsd_facts_put_text(hsd_buffer *facts, const char *name, const char *text)
{
    hsd_buffer_put_text(facts, name);
    hsd_buffer_put_varint(facts, FACT_TEXT);
    hsd_buffer_put_text(facts, text);
}

bool hsd_facts_next(hsd_cursor *cursor, hsd_fact_record *out)
{
    if (hsd_cursor_left(cursor) == 0)
        return false;
    *out = (hsd_fact_record){.name = hsd_cursor_text(cursor)};
    if (hsd_cursor_bounded(cursor, FACT_TEXT) == FACT_TEXT)
        out->text = hsd_cursor_text(cursor);
    else
        out->number = hsd_cursor_varint(cursor);
    return !cursor->failed;
}
