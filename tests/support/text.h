/* Strings and argument lists that live until the test ends. */
#ifndef HSD_TESTS_TEXT_H
#define HSD_TESTS_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A list of strings that ends with NULL. ARGS("ls", "-l") writes one in place. */
typedef const char *const *test_args;
#define ARGS(...) ((test_args)(const char *const[]){__VA_ARGS__, NULL})

/* Calls release(thing) when the test ends, pass or fail, latest first. Returns thing. */
void *test_defer(void (*release)(void *), void *thing);
/* Zeroed memory. */
void *test_alloc(size_t size);
char *test_format(const char *fmt, ...) __attribute__((format(printf, 1, 2)));

/* The lists below take NULL as the empty list. */
size_t test_args_count(test_args args);
test_args test_args_concat(test_args first, test_args second);
/* Joined by spaces, unquoted. */
const char *test_args_text(test_args args);
/* The non-empty pieces between any of the separators: " " gives words and "\n" lines. */
test_args test_split(const char *text, const char *separators);

bool test_starts_with(const char *text, const char *prefix);
size_t test_occurrences(const char *text, const char *part);
/* The decimal number that follows the first `label` in text, as in "live=123". */
uint64_t test_number_after(const char *text, const char *label);
/* The count in an environment variable that lengthens a soak run, or the usual one. */
uint64_t test_count_from_env(const char *variable, uint64_t usual);

#define test_assert_contains(text, part)                                                    \
    do {                                                                                    \
        const char *whole_ = (text), *part_ = (part);                                       \
        cr_assert(test_occurrences(whole_, part_) > 0, "no \"%s\" in:\n%s", part_, whole_); \
    } while (0)

#endif
