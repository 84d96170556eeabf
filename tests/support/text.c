#include "tests/support/text.h"

#include <criterion/criterion.h>

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct deferred {
    void (*release)(void *);
    void *thing;
    struct deferred *earlier;
} deferred;

static deferred *latest;

/* Criterion gives each test a process of its own, so the test's end is the process's. */
static void release_all(void)
{
    while (latest) {
        deferred *entry = latest;
        latest = entry->earlier;
        entry->release(entry->thing);
        free(entry);
    }
}

void *test_defer(void (*release)(void *), void *thing)
{
    deferred *entry = malloc(sizeof *entry);
    if (!entry || !thing || (!latest && atexit(release_all) != 0))
        abort();
    *entry = (deferred){release, thing, latest};
    latest = entry;
    return thing;
}

void *test_alloc(size_t size)
{
    return test_defer(free, calloc(1, size + 1));
}

char *test_format(const char *fmt, ...)
{
    char *text;
    va_list args;
    va_start(args, fmt);
    if (vasprintf(&text, fmt, args) < 0)
        abort();
    va_end(args);
    return test_defer(free, text);
}

size_t test_args_count(test_args args)
{
    size_t count = 0;
    while (args && args[count])
        count++;
    return count;
}

test_args test_args_concat(test_args first, test_args second)
{
    size_t before = test_args_count(first), after = test_args_count(second);
    const char **all = test_alloc((before + after + 1) * sizeof *all);
    for (size_t i = 0; i < before + after; i++)
        all[i] = i < before ? first[i] : second[i - before];
    return all;
}

const char *test_args_text(test_args args)
{
    const char *text = "";
    for (size_t i = 0; args && args[i]; i++)
        text = test_format("%s%s%s", text, i ? " " : "", args[i]);
    return text;
}

test_args test_split(const char *text, const char *separators)
{
    char *rest = test_format("%s", text ? text : "");
    const char **pieces = test_alloc((strlen(rest) / 2 + 2) * sizeof *pieces);
    size_t count = 0;
    for (char *piece; (piece = strsep(&rest, separators));)
        if (*piece)
            pieces[count++] = piece;
    return pieces;
}

bool test_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

size_t test_occurrences(const char *text, const char *part)
{
    size_t count = 0;
    cr_assert(text && *part);
    for (const char *at = text; (at = strstr(at, part)); at += strlen(part))
        count++;
    return count;
}

uint64_t test_number_after(const char *text, const char *label)
{
    const char *at = strstr(text, label);
    cr_assert(at, "no \"%s\" in:\n%s", label, text);
    char *end;
    uint64_t number = strtoull(at + strlen(label), &end, 10);
    cr_assert(end != at + strlen(label), "no number after \"%s\" in:\n%s", label, text);
    return number;
}

uint64_t test_count_from_env(const char *variable, uint64_t usual)
{
    const char *value = getenv(variable);
    return value ? test_number_after(value, "") : usual;
}
