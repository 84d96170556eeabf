/* What the forms of the targets' inputs have besides what plain.h gives. */
#ifndef HSD_FUZZ_FORMS_H
#define HSD_FUZZ_FORMS_H

#include "tests/support/plain.h"

#include <hsdump.h>

bool fuzz_section_is_of_chunk(const test_section *section);
bool fuzz_has_section(const uint8_t *plain, size_t size, const char *type);

/* Empty sections that mean nothing to a reader, and are options of the heap's target. */
#define FUZZ_SECTION_CUT "CUT!"    /* cut the file's end mark, and open it with salvage */
#define FUZZ_SECTION_EXPORT "OUT!" /* also write every output format, which is slow */

/* Opens a file for one thread, and takes over fd. */
hsd_status fuzz_dump_open(int fd, bool salvage, hsd_error *err, hsd_dump **out);
/* Aborts unless the file verifies. Takes over fd. */
void fuzz_require_sound(int fd);

/* The first byte of the container's input. */
enum {
    FUZZ_SALVAGE = 1,
    FUZZ_SEAL = 2,  /* put the checksums right, and compress the index */
    FUZZ_INDEX = 4, /* when sealing, also make the index and the end mark fit the sections */
};

#endif
