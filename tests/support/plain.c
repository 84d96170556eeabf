#include "tests/support/plain.h"

#include "format/container.h"
#include "format/outfile.h"
#include "format/sink.h"

#include <stdlib.h>
#include <sys/mman.h>

bool test_plain_unpack(int fd, hsd_buffer *plain)
{
    hsd_container container;
    hsd_section_reader reader = {0};
    hsd_buffer content = {0};
    hsd_error err;
    bool read = hsd_container_open(&container, fd, false, &err) == HSD_OK;
    for (size_t i = 0; read && i < HSD_COUNT(&container.sections, hsd_section); i++) {
        const hsd_section *section = &HSD_ITEMS(&container.sections, hsd_section)[i];
        read = hsd_section_read(&container, section, &reader, &err, &content) == HSD_OK;
        hsd_buffer_put(plain, &section->header, sizeof section->header);
        hsd_buffer_put(plain, content.data, content.size);
    }
    hsd_buffer_free(&content);
    hsd_section_reader_free(&reader);
    hsd_container_close(&container);
    return read;
}

void test_plain_add_section(hsd_buffer *plain, const char *type, uint32_t flags, const char *text)
{
    hsd_section_header header = {.flags = flags, .raw_bytes = strlen(text)};
    memcpy(header.type, type, sizeof header.type);
    hsd_buffer_put(plain, &header, sizeof header);
    hsd_buffer_put(plain, text, header.raw_bytes);
}

int test_plain_pack(const uint8_t *plain, size_t size)
{
    int fd = test_memory_file(NULL, 0);
    hsd_cursor cursor = hsd_cursor_over(plain, size);
    hsd_section_header header;
    hsd_sink sink;
    hsd_error err;
    hsd_sink_open(&sink, fd);
    for (const uint8_t *bytes; (bytes = hsd_cursor_take(&cursor, sizeof header));) {
        memcpy(&header, bytes, sizeof header);
        size_t left = hsd_cursor_left(&cursor);
        hsd_buffer content = {.size = header.raw_bytes < left ? header.raw_bytes : left};
        content.data = (uint8_t *)hsd_cursor_take(&cursor, content.size);
        hsd_sink_put_parts(&sink, header.type, header.flags, header.keys, &content, 1);
    }
    if (hsd_sink_finish(&sink, &err) != HSD_OK)
        abort();
    hsd_sink_close(&sink);
    return fd;
}

int test_memory_file(const void *bytes, size_t size)
{
    int fd = memfd_create("dump", MFD_CLOEXEC);
    if (fd < 0 || !hsd_write_all(fd, bytes, size))
        abort();
    return fd;
}
