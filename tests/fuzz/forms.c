#include "tests/fuzz/forms.h"

#include "tests/fuzz/targets.h"

bool fuzz_section_is_of_chunk(const test_section *section)
{
    return hsd_section_is(&section->header, HSD_SECTION_OBJECTS) ||
           hsd_section_is(&section->header, HSD_SECTION_HEADERS) ||
           hsd_section_is(&section->header, HSD_SECTION_REFERENCES) ||
           hsd_section_is(&section->header, HSD_SECTION_DATA);
}

bool fuzz_has_section(const uint8_t *plain, size_t size, const char *type)
{
    test_section section;
    for (hsd_cursor cursor = hsd_cursor_over(plain, size); test_plain_next(&cursor, &section);)
        if (hsd_section_is(&section.header, type))
            return true;
    return false;
}

hsd_status fuzz_dump_open(int fd, bool salvage, hsd_error *err, hsd_dump **out)
{
    enum { GRAPH_BYTES = 64 << 20 };
    hsd_open_options options = {.threads = 1, .max_memory_bytes = GRAPH_BYTES, .salvage = salvage};
    return hsd_dump_open_fd(fd, "dump", &options, err, out);
}

void fuzz_require_sound(int fd)
{
    hsd_verification found;
    hsd_error err;
    hsd_dump *dump;
    if (fuzz_dump_open(fd, false, &err, &dump) != HSD_OK ||
        hsd_dump_verify(dump, &err, &found) != HSD_OK)
        fuzz_fail("a dump that was just written verifies", err.text);
    hsd_dump_close(dump);
}
