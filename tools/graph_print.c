/* The pieces of output that the commands on the graph share. */
#include "cli.h"

json_t *cli_json_object(const hsd_graph_object *object)
{
    json_t *value =
        json_pack("{so so so so}", "name", cli_json_text(object->name), "address",
                  cli_json_address(object->address), "bytes", cli_json_number(object->bytes),
                  "location", cli_json_text(object->location[0] ? object->location : NULL));
    if (object->retained_bytes != HSD_UNKNOWN)
        json_object_set_new(value, "retained_bytes", cli_json_number(object->retained_bytes));
    return value;
}

void cli_put_location(const char *location)
{
    fputs(location[0] ? "  at " : "", stdout);
    cli_put_text(location);
}
