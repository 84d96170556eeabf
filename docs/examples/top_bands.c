/* Prints the five largest bands of a dump.
 *     cc top_bands.c $(pkg-config --cflags --libs hsdump) */
#include <hsdump.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    hsd_error err = {HSD_E_INVALID, "usage: top_bands DUMP"};
    hsd_dump *dump = NULL;
    hsd_census *census = NULL;
    bool counted = argc == 2 && hsd_dump_open(argv[1], NULL, &err, &dump) == HSD_OK &&
                   hsd_census_take(dump, NULL, &err, &census) == HSD_OK;
    for (size_t i = 0; counted && i < census->band_count && i < 5; i++) {
        /* A name is whatever bytes the dump holds. */
        char *name = hsd_text_escape(census->bands[i].name, HSD_ESCAPE_CONTROLS);
        printf("%" PRIu64 " %s\n", census->bands[i].bytes, name ? name : "?");
        free(name);
    }
    if (!counted)
        fprintf(stderr, "%s\n", err.text);
    hsd_census_free(census);
    hsd_dump_close(dump);
    return counted ? 0 : 2;
}
