/* Runs the hsdump of this build, and reads its JSON. */
#ifndef HSD_TESTS_TOOL_H
#define HSD_TESTS_TOOL_H

#include "tests/support/process.h"

#include <jansson.h>

#define TEST_HSDUMP TEST_BUILD_DIR "/bin/hsdump"

/* args start with the command: ARGS("census", path). */
test_result test_hsdump(test_args args);
/* Must exit with 0. Returns its stdout. */
const char *test_hsdump_ok(test_args args);
/* Adds --json. Must exit with 0. */
json_t *test_hsdump_json(test_args args);
/* Must exit with status, print nothing on stdout, and one line that holds cause on stderr. */
void test_hsdump_refuses(test_args args, int status, const char *cause);
/* `verify` passes, with no undecodable pointer. */
void test_assert_verifies(const char *dump);

json_t *test_json_parse(const char *text);
/* A member that must be there, with that type. */
int64_t test_json_number(const json_t *object, const char *key);
const char *test_json_text(const json_t *object, const char *key);
json_t *test_json_array(const json_t *object, const char *key);

/* The band of a census or diff with exactly this name, or NULL. */
json_t *test_band(const json_t *table, const char *name);
/* A number of that band, such as "bytes"; 0 when there is no such band. */
int64_t test_band_number(const json_t *table, const char *name, const char *key);

#endif
