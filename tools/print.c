/* Messages, and the pieces of tables and JSON. */
#include "cli.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

static void put_escaped(const char *text, FILE *out)
{
    char *safe = hsd_text_escape(text, HSD_ESCAPE_CONTROLS);
    fputs(safe ? safe : "(out of memory)", out);
    free(safe);
}

void cli_note(const char *fmt, ...)
{
    char *text;
    va_list args;
    va_start(args, fmt);
    int length = vasprintf(&text, fmt, args);
    va_end(args);
    char *safe = length < 0 ? NULL : hsd_text_escape(text, HSD_ESCAPE_CONTROLS);
    cli_put_message(safe ? safe : "out of memory");
    free(safe);
    if (length >= 0)
        free(text);
}

void cli_put_text(const char *text)
{
    put_escaped(text, stdout);
}

hsd_short_text cli_text_change(uint64_t old_bytes, uint64_t new_bytes)
{
    hsd_short_text out;
    bool shrank = new_bytes < old_bytes;
    snprintf(out.text, sizeof out.text, "%s%.30s",
             shrank                  ? "-"
             : new_bytes > old_bytes ? "+"
                                     : "",
             hsd_text_bytes(shrank ? old_bytes - new_bytes : new_bytes - old_bytes).text);
    return out;
}

double cli_percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

int cli_print_json(json_t *value)
{
    if (!value)
        return cli_fail("out of memory");
    /* ASCII only, so that no control character reaches a terminal. main checks the stream. */
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    putchar('\n');
    json_decref(value);
    return CLI_OK;
}

json_t *cli_json_text(const char *text)
{
    if (!text)
        return json_null();
    char *valid = hsd_text_escape(text, HSD_ESCAPE_INVALID);
    json_t *value = json_string(valid);
    free(valid);
    return value;
}

json_t *cli_json_address(uint64_t address)
{
    return json_sprintf("0x%" PRIx64, address);
}

json_t *cli_json_number(uint64_t number)
{
    return number == HSD_UNKNOWN ? json_null() : json_integer((json_int_t)number);
}

size_t cli_rows(uint64_t top, size_t usual, size_t available)
{
    uint64_t wanted = top == HSD_UNKNOWN ? usual : top;
    return wanted && wanted < available ? wanted : available;
}
