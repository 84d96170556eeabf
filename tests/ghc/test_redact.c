/* One search for secrets runs on a dump and on its redacted copy. It reads all that a file decodes
 * to, and must find each secret in the first and none in the second. */
#include "libdump/dump/object.h"
#include "libdump/dump/scan.h"
#include "libdump/graph/dominators.h"
#include "libdump/names/names.h"
#include "tests/support/bands.h"
#include "tests/support/support.h"
#include "tests/support/zoo.h"

#include <stdlib.h>
#include <unistd.h>

#define STRING "string:Xq7-walrus"
#define CODES "codes:Zk4-heron"
#define TEXT "text:Jw9-ibex"
#define BYTES "bytes:Vp2-lemur"
#define LABEL "label:Rb5-tapir"
#define INT "7316452098123456789"
#define DOUBLE "6.02214076123e23"
#define SLOT "5550123498761234567"

enum { STATIC_BOX_BYTES = 2 * HSD_WORD_BYTES };

typedef struct {
    hsd_dump *dump;
    hsd_buffer words, stack_words, sections;
    /* Each list, as the low bytes of its elements' values, and as steps between their addresses. */
    hsd_buffer list_values, list_steps;
    size_t static_boxes, tagged_pointers, data_words;
} findings;

static void release_findings(void *thing)
{
    findings *found = thing;
    hsd_buffer *all[] = {&found->words, &found->stack_words, &found->sections, &found->list_values,
                         &found->list_steps};
    for (size_t i = 0; i < HSD_LENGTH(all); i++)
        hsd_buffer_free(all[i]);
    hsd_dump_close(found->dump);
}

static bool is_a(const hsd_info *info, const char *constructor)
{
    return hsd_name_matches(info->constructor, constructor);
}

static void load(findings *found, uint64_t reference, hsd_loaded_object *out)
{
    hsd_error err;
    do {
        cr_assert_eq(hsd_object_load(found->dump, hsd_reference_id(reference), &err, out), HSD_OK,
                     "%s", err.text);
        reference = out->words[out->object.size_words - 1];
    } while (out->info->table.type == HSD_TYPE_BLACKHOLE || out->info->table.type == HSD_TYPE_IND);
}

static void spell_list(findings *found, hsd_id first)
{
    hsd_loaded_object cell = {0}, element = {0};
    uint64_t header = found->dump->layout.header_words, last_address = 0;
    load(found, hsd_reference(first, 0), &cell);
    for (size_t length = 0; length < sizeof STRING && is_a(cell.info, "Types.:"); length++) {
        load(found, cell.words[header], &element);
        if (!is_a(element.info, "C#") && !is_a(element.info, "I#"))
            break;
        uint64_t box_bytes = STATIC_BOX_BYTES + (header - 1) * HSD_WORD_BYTES;
        hsd_buffer_put_byte(&found->list_values, (uint8_t)element.words[header]);
        hsd_buffer_put_byte(
            &found->list_steps,
            (uint8_t)((int64_t)(element.object.address - last_address) / (int64_t)box_bytes));
        last_address = element.object.address;
        load(found, cell.words[header + 1], &cell);
    }
    hsd_loaded_object_free(&cell);
    hsd_loaded_object_free(&element);
}

static hsd_status search_chunk(void *context, unsigned worker, size_t index, const hsd_chunk *chunk,
                               hsd_error *err)
{
    findings *found = context;
    (void)worker, (void)index, (void)err;
    hsd_buffer_put(&found->words, chunk->words, chunk->word_count * HSD_WORD_BYTES);
    for (size_t i = 0; i < chunk->word_count; i++) {
        uint8_t word_class = chunk->classes[i];
        found->tagged_pointers +=
            word_class == HSD_WORD_REFERENCE && hsd_reference_tag(chunk->words[i]);
        found->data_words +=
            (word_class == HSD_WORD_DATA || word_class == HSD_WORD_OCTETS) && chunk->words[i];
    }
    for (size_t i = 0; i < chunk->fragment_count; i++) {
        const hsd_fragment *fragment = &chunk->fragments[i];
        const hsd_info *info = hsd_dump_info(found->dump, fragment->shape);
        if (info->table.type == HSD_TYPE_STACK)
            hsd_buffer_put(&found->stack_words, chunk->words + fragment->first_word,
                           (size_t)fragment->word_count * HSD_WORD_BYTES);
        if (is_a(info, "Types.:"))
            spell_list(found, chunk->first_id + i);
        found->static_boxes += hsd_zone_kind(fragment->zone) == HSD_BLOCK_STATIC &&
                               (is_a(info, "C#") || is_a(info, "I#"));
    }
    return HSD_OK;
}

static const findings *search(const char *path)
{
    findings *found = test_defer(release_findings, test_alloc(sizeof *found));
    hsd_buffer content = {0};
    hsd_error err;
    cr_assert_eq(hsd_dump_open(path, &(hsd_open_options){.threads = 1}, &err, &found->dump), HSD_OK,
                 "%s", err.text);
    hsd_scan scan = {.task = "searching",
                     .parts = HSD_PART_ALL,
                     .in_order = true,
                     .context = found,
                     .visit = search_chunk};
    cr_assert_eq(hsd_dump_scan(found->dump, &scan, &err), HSD_OK, "%s", err.text);
    const hsd_container *container = &found->dump->container;
    for (size_t i = 0; i < HSD_COUNT(&container->sections, hsd_section); i++) {
        const hsd_section *section = &HSD_ITEMS(&container->sections, hsd_section)[i];
        cr_assert_eq(hsd_section_read(container, section, &found->dump->reader, &err, &content),
                     HSD_OK);
        hsd_buffer_put(&found->sections, content.data, content.size);
    }
    hsd_buffer_free(&content);
    return found;
}

static bool holds(const hsd_buffer *place, const void *bytes, size_t size)
{
    return place->size && memmem(place->data, place->size, bytes, size);
}

static bool holds_text(const hsd_buffer *place, const char *text)
{
    uint16_t *utf16 = test_alloc(strlen(text) * sizeof *utf16);
    for (size_t i = 0; text[i]; i++)
        utf16[i] = (uint8_t)text[i];
    return holds(place, text, strlen(text)) || holds(place, utf16, strlen(text) * sizeof *utf16);
}

static bool holds_steps(const hsd_buffer *place, const char *text)
{
    uint8_t *steps = test_alloc(strlen(text));
    for (size_t i = 1; text[i]; i++)
        steps[i - 1] = (uint8_t)(text[i] - text[i - 1]);
    return holds(place, steps, strlen(text) - 1);
}

static void assert_secrets(const char *path, bool present)
{
    const findings *f = search(path);
    uint64_t number = strtoull(INT, NULL, 10), slot = strtoull(SLOT, NULL, 10);
    double real = strtod(DOUBLE, NULL);
    const struct {
        const char *what;
        bool found;
    } results[] = {
        {"String", holds_text(&f->list_values, STRING)},
        {"String, by addresses", holds_steps(&f->list_steps, STRING)},
        {"small Ints", holds_text(&f->list_values, CODES)},
        {"small Ints, by addresses", holds_steps(&f->list_steps, CODES)},
        {"Text", holds_text(&f->words, TEXT)},
        {"ByteString", holds_text(&f->words, BYTES)},
        {"Int", holds(&f->words, &number, sizeof number)},
        {"Double", holds(&f->words, &real, sizeof real)},
        {"stack slot", holds(present ? &f->stack_words : &f->words, &slot, sizeof slot)},
        {"arguments", holds_text(&f->sections, STRING) || holds_text(&f->sections, INT)},
        {"bytes in any section",
         holds_text(&f->sections, BYTES) || holds_text(&f->sections, LABEL)},
        {"dead words",
         hsd_container_next(&f->dump->container, HSD_SECTION_DEAD_WORDS, NULL) != NULL},
        {"which static Chars and Ints there are", f->static_boxes > 2},
        {"pointer tags", f->tagged_pointers != 0},
        {"any data at all", f->data_words != 0},
    };
    for (size_t i = 0; i < HSD_LENGTH(results); i++)
        cr_expect_eq(results[i].found, present, "%s: %s is %s", path, results[i].what,
                     present ? "missing" : "there");
}

static const char *dump_secrets(void)
{
    test_process *program =
        test_start(ARGS(test_compile("Secrets", "-O", TEST_LINKED), STRING, CODES, TEXT, BYTES,
                        LABEL, INT, DOUBLE, SLOT),
                   &(test_options){.dir = test_dir(), .env = ARGS("HSDUMP_BLOCKS=all")});
    test_await_out(program, "READY");
    return test_signal_dump(program);
}

static const char *redact(const char *dump, test_args options)
{
    const char *copy = test_format("%s/copy.hsd", test_dir());
    test_hsdump_ok(test_args_concat(ARGS("redact", dump, "-o", copy), options));
    test_assert_verifies(copy);
    return copy;
}

Test(redact, leaves_no_secret)
{
    const char *dump = dump_secrets(), *copy = redact(dump, NULL);
    assert_secrets(dump, true);
    assert_secrets(copy, false);
    assert_secrets(redact(copy, NULL), false);
    test_assert_contains(test_hsdump_ok(ARGS("info", copy)), "Redacted");
    cr_assert_eq(test_occurrences(test_hsdump_ok(ARGS("info", dump)), "Redacted"), 0);
}

Test(redact, keeps_labels_when_asked_and_nothing_more)
{
    const char *dump = dump_secrets();
    const char *copy = redact(dump, ARGS("--keep-labels"));
    const findings *kept = search(copy);
    bool labels_are_in_the_heap = test_ghc_at_least(9, 6);
    size_t label_words = (strlen(LABEL) + HSD_WORD_BYTES - 1) / HSD_WORD_BYTES;
    cr_assert_eq(holds_text(&search(dump)->words, LABEL), labels_are_in_the_heap);
    cr_assert_eq(holds_text(&kept->words, LABEL), labels_are_in_the_heap);
    cr_assert_eq(kept->data_words, labels_are_in_the_heap ? label_words : 0);
    cr_assert_eq(strstr(test_hsdump_ok(ARGS("threads", "--json", copy)), LABEL) != NULL,
                 labels_are_in_the_heap);
    const char *paths = test_hsdump_ok(ARGS("retainers", "--json", dump, "STACK"));
    cr_assert_eq(strstr(paths, LABEL) != NULL, labels_are_in_the_heap);
    cr_assert_eq(
        test_occurrences(test_hsdump_ok(ARGS("retainers", "--json", copy, "STACK")), LABEL),
        test_occurrences(paths, LABEL));
    cr_assert_not(holds_text(&search(redact(copy, NULL))->words, LABEL));
}

static void assert_same_output(test_args command, const char *dump, const char *copy)
{
    cr_assert_str_eq(test_hsdump_ok(test_args_concat(command, ARGS(dump))),
                     test_hsdump_ok(test_args_concat(command, ARGS(copy))), "%s differs",
                     test_args_text(command));
}

static void assert_same_retained_sizes(const char *dump, const char *copy)
{
    hsd_dump *before, *after;
    hsd_error err;
    cr_assert_eq(hsd_dump_open(dump, NULL, &err, &before), HSD_OK, "%s", err.text);
    cr_assert_eq(hsd_dump_open(copy, NULL, &err, &after), HSD_OK, "%s", err.text);
    uint64_t heap_objects = before->schema.object_count - before->schema.static_count, same = 0;
    cr_assert_eq(after->schema.object_count - after->schema.static_count, heap_objects);
    const hsd_tree *old, *new;
    cr_assert_eq(hsd_dump_dominators(before, &err, &old), HSD_OK, "%s", err.text);
    cr_assert_eq(hsd_dump_dominators(after, &err, &new), HSD_OK, "%s", err.text);
    for (uint64_t i = 0; i < heap_objects; i++)
        same += hsd_retained_bytes(old, (hsd_node)(before->schema.static_count + i)) ==
                hsd_retained_bytes(new, (hsd_node)(after->schema.static_count + i));
    cr_assert_gt(heap_objects, 0);
    cr_assert_eq(same, heap_objects);
    hsd_dump_close(before);
    hsd_dump_close(after);
}

static void check_zoo(test_way way, test_args keys)
{
    test_zoo *zoo = test_zoo_start(way, (test_zoo_options){.linkage = TEST_LINKED});
    test_zoo_tell(zoo, "unpinned");
    const char *dump = test_signal_dump(zoo->process), *copy = redact(dump, NULL);
    test_zoo_check_contents(zoo, copy);
    assert_same_retained_sizes(dump, copy);
    for (; *keys; keys++)
        assert_same_output(ARGS("census", "--json", "--by", *keys), dump, copy);
}

Test(redact, keeps_the_structure_of_every_kind_of_closure)
{
    check_zoo((test_way){"threaded", "-O -threaded", ""},
              ARGS("closure-type", "info-table", "generation,block-kind"));
}

Test(redact, keeps_a_profiled_heap)
{
    check_zoo((test_way){"profiled", "-O -prof", ""}, ARGS("closure-type", "cost-centre", "type"));
}

Test(redact, keeps_eras_and_retainer_sets)
{
    const char *exe = test_compile("Bands", "-O -prof", TEST_LINKED);
    const char *dump = test_signal_dump(test_bands_start(exe, "-hb -i0")),
               *copy = redact(dump, NULL);
    assert_same_output(ARGS("census", "--json", "--by", "biography"), dump, copy);
    /* Retainer sets are numbered as they are met, so only diff can match them. */
    json_t *sets = test_json_array(test_hsdump_json(ARGS("diff", "-hr", dump, copy)), "bands");
    cr_assert_gt(json_array_size(sets), 1);
    for (size_t i = 0; i < json_array_size(sets); i++)
        cr_assert_eq(test_json_number(json_array_get(sets, i), "delta_bytes"), 0);
}

Test(redact, refuses_to_lose_the_original_or_to_copy_damage)
{
    const char *dump = dump_secrets(), *archive = test_path("a.tar"), *copy = test_path("copy.hsd");
    test_hsdump_refuses(ARGS("redact", dump), 2, "-o");
    test_hsdump_refuses(ARGS("redact", dump, "-o", dump), 2, "never replaced");
    test_hsdump_ok(ARGS("pack", "-o", archive, dump));
    test_hsdump_refuses(ARGS("redact", archive, "-o", archive), 2, "never replaced");
    cr_assert_eq(truncate(dump, (off_t)test_file_size(dump) - 1), 0);
    test_hsdump_refuses(ARGS("redact", dump, "-o", copy), 2, "cut short");
    cr_assert_not(test_exists(copy));
}
