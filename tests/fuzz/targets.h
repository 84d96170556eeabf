/* The readers of untrusted input, each behind a function that takes any bytes. A target aborts if a
 * reader breaks a promise. Each file target_NAME.c opens with the form of its input. */
#ifndef HSD_FUZZ_TARGETS_H
#define HSD_FUZZ_TARGETS_H

#include "hsdump/error.h"

/* The result is that of the first reader that refused the input. */
typedef hsd_status fuzz_function(const uint8_t *data, size_t size, hsd_error *err);

fuzz_function fuzz_container, fuzz_chunk, fuzz_heap, fuzz_core, fuzz_elf;

/* NULL for a name that is none. */
fuzz_function *fuzz_target_named(const char *name);

_Noreturn void fuzz_fail(const char *promise, const char *detail);
#define FUZZ_REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __func__))

/* True for HSD_OK. Otherwise checks that the error is one line, and that damage has a place. */
bool fuzz_dump_call(hsd_status status, const hsd_error *err);

/* Reads all of a text, so that a sanitizer sees where it lies. NULL is fine. */
void fuzz_touch(const char *text);

#endif
