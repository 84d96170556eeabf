#include "tests/fuzz/sparse.h"

#include "tests/fuzz/targets.h"
#include "tests/support/plain.h"

#include <stdio.h>
#include <unistd.h>

enum { LINE_BYTES = FUZZ_LINE_WORDS * sizeof(uint64_t), MOST_LINES = (1 << 30) / LINE_BYTES };

void fuzz_lines_add(hsd_buffer *lines, uint32_t file, const uint8_t *bytes, size_t size)
{
    static const uint8_t zeroes[LINE_BYTES];
    for (size_t at = 0; at < size; at += LINE_BYTES) {
        fuzz_line line = {.file = file, .number = (uint32_t)(at / LINE_BYTES)};
        memcpy(line.words, bytes + at, size - at < LINE_BYTES ? size - at : LINE_BYTES);
        if (size - at <= LINE_BYTES || memcmp(line.words, zeroes, LINE_BYTES) != 0)
            hsd_buffer_put(lines, &line, sizeof line);
    }
}

static void write_run(int fd, hsd_buffer *run, uint64_t end_line)
{
    off_t offset = (off_t)(end_line * LINE_BYTES - run->size);
    FUZZ_REQUIRE(!run->size || pwrite(fd, run->data, run->size, offset) == (ssize_t)run->size);
    run->size = 0;
}

/* The file ends with its last line. */
static int expand(const uint8_t *lines, size_t size, uint32_t file)
{
    int fd = test_memory_file(NULL, 0);
    hsd_buffer run = {0};
    uint64_t next = 0;
    fuzz_line line;
    for (size_t at = 0; size - at >= sizeof line; at += sizeof line) {
        memcpy(&line, lines + at, sizeof line);
        if (line.file != file || line.number >= MOST_LINES)
            continue;
        if (line.number != next)
            write_run(fd, &run, next);
        hsd_buffer_put(&run, line.words, LINE_BYTES);
        next = line.number + 1;
    }
    write_run(fd, &run, next);
    hsd_buffer_free(&run);
    return fd;
}

typedef struct {
    char text[sizeof "/proc/self/fd/2147483647"];
} path;

static path path_of(int fd)
{
    path out;
    snprintf(out.text, sizeof out.text, "/proc/self/fd/%d", fd);
    return out;
}

hsd_status fuzz_lines_capture(const uint8_t *lines, size_t size, hsd_error *err,
                              hsd_capture_result *result, int *dump)
{
    int core = expand(lines, size, FUZZ_CORE_FILE);
    int executable = expand(lines, size, FUZZ_EXECUTABLE_FILE), output = dup(STDOUT_FILENO);
    path core_path = path_of(core), executable_path = path_of(executable);
    /* Nothing lies under that root, so no other file that the core names can be opened. */
    hsd_capture_options options = {
        .output = "-", .executable = executable_path.text, .sysroot = "/dev/null/"};
    *dump = test_memory_file(NULL, 0);
    FUZZ_REQUIRE(output >= 0 && dup2(*dump, STDOUT_FILENO) >= 0);
    hsd_status status = hsd_capture_core(core_path.text, &options, err, result);
    FUZZ_REQUIRE(dup2(output, STDOUT_FILENO) >= 0);
    close(output);
    close(executable);
    close(core);
    return status;
}
