/* Random objects go through the encoder, a file and the decoder, and must come back the same. */
#include "format/base/crc32.h"
#include "format/decoder.h"
#include "format/encoder.h"
#include "tests/support/random.h"
#include "tests/support/support.h"

#include <sys/mman.h>
#include <unistd.h>

enum { SEEDS = 60, OBJECTS = 400, SHAPES = 90, MOST_VARIABLE_WORDS = 300 };

/* What the decoder should give, with all chunks joined. */
typedef struct {
    uint64_t seed, broken_pointers;
    hsd_schema schema;
    hsd_buffer heads, words, classes;
} model;

static uint64_t below(model *m, uint64_t limit)
{
    return test_random_below(&m->seed, limit);
}

static void expect(model *m, hsd_word_class word_class, uint64_t word)
{
    hsd_buffer_put_word(&m->words, word);
    hsd_buffer_put_byte(&m->classes, (uint8_t)word_class);
}

/* Of every width and sign. */
static uint64_t any_value(model *m, hsd_word_class word_class)
{
    uint64_t value = test_random(&m->seed) >> below(m, 64);
    value = below(m, 2) ? value : 0 - value;
    expect(m, word_class, word_class == HSD_WORD_UNUSED ? 0 : value);
    return value;
}

static uint64_t any_pointer(model *m, hsd_id self, uint64_t *word)
{
    uint64_t kind = below(m, 10);
    *word = kind == 0 ? 0 : test_random(&m->seed) | 1;
    if (kind < 2) {
        expect(m, kind == 0 ? HSD_WORD_NULL : HSD_WORD_BROKEN, *word);
        m->broken_pointers += kind;
        return HSD_NO_TARGET;
    }
    hsd_id target = kind < 7 ? (self + below(m, 3)) % OBJECTS : below(m, OBJECTS);
    uint64_t reference = hsd_reference(target, (unsigned)below(m, 8));
    expect(m, HSD_WORD_REFERENCE, reference);
    return reference;
}

static void encode_runs(model *m, hsd_encoder *encoder, hsd_id self, uint64_t left)
{
    uint64_t words[MOST_VARIABLE_WORDS], references[MOST_VARIABLE_WORDS];
    for (uint64_t count; left > 0; left -= count) {
        hsd_word_class word_class = (hsd_word_class)below(m, HSD_WORD_REFERENCE + 1);
        count = word_class == HSD_WORD_CODE ? 1 : 1 + below(m, left);
        if (word_class == HSD_WORD_CODE) {
            uint32_t shape = (uint32_t)below(m, SHAPES);
            expect(m, word_class, shape);
            hsd_encode_code(encoder, shape);
        } else if (word_class == HSD_WORD_REFERENCE) {
            for (uint64_t i = 0; i < count; i++)
                references[i] = any_pointer(m, self, &words[i]);
            hsd_encode_pointers(encoder, words, references, count);
        } else {
            for (uint64_t i = 0; i < count; i++)
                words[i] = any_value(m, word_class);
            hsd_encode_values(encoder, word_class, words, count);
        }
    }
}

static uint64_t encode_object(model *m, hsd_encoder *encoder, hsd_id self, uint64_t address)
{
    uint64_t words[HSD_FIXED_MAX_WORDS] = {0}, references[HSD_FIXED_MAX_WORDS] = {0};
    uint32_t at = 1, header_words = m->schema.header_words;
    hsd_object_header head = {address, 0, (uint32_t)below(m, SHAPES), (uint32_t)below(m, 8) / 7};
    hsd_shape shape = HSD_ITEMS(&m->schema.shapes, hsd_shape)[head.shape];
    head.size_words =
        shape.size_words ? shape.size_words : header_words + below(m, MOST_VARIABLE_WORDS);
    hsd_buffer_put(&m->heads, &head, sizeof head);
    expect(m, HSD_WORD_CODE, head.shape);
    while (at < header_words)
        words[at++] = any_value(m, HSD_WORD_FIELD);
    if (shape.size_words == 0) {
        hsd_encode_variable(encoder, &head, words);
        encode_runs(m, encoder, self, head.size_words - header_words);
        return head.size_words;
    }
    for (uint32_t i = 0; i < shape.unused_words; i++)
        words[at++] = any_value(m, HSD_WORD_UNUSED);
    for (uint32_t i = 0; i < shape.pointer_words; i++)
        references[i] = any_pointer(m, self, &words[at++]);
    while (at < shape.size_words)
        words[at++] = any_value(m, HSD_WORD_DATA);
    hsd_encode_fixed(encoder, &head, words, references);
    return head.size_words;
}

static void write_random_objects(model *m, int fd)
{
    m->schema.object_count = OBJECTS;
    m->schema.static_count = below(m, OBJECTS);
    m->schema.header_words = below(m, 2) ? 1 : 3;
    for (int i = 0; i < SHAPES; i++) {
        hsd_shape shape = {.unused_words = (uint32_t)below(m, 2)};
        shape.pointer_words = (uint32_t)below(m, 5);
        shape.size_words = m->schema.header_words + shape.unused_words + shape.pointer_words +
                           (uint32_t)below(m, 4);
        hsd_schema_add(&m->schema, below(m, 6) ? shape : (hsd_shape){0});
    }
    hsd_sink sink;
    hsd_error err;
    hsd_sink_open(&sink, fd);
    hsd_encoder *encoder = hsd_encoder_new(&sink, &m->schema, 8u << below(m, 12));
    uint64_t address = 0x4200000000;
    for (hsd_id id = 0; id < OBJECTS; id++) {
        uint64_t gap = below(m, 8);
        address += sizeof(uint64_t) *
                   (encode_object(m, encoder, id, address) + (gap == 0 ? below(m, 1 << 20) : 0));
        address = gap == 1 ? (address | (HSD_CODEC_PAGE_BYTES - 1)) + 1 : address;
    }
    cr_assert_eq(hsd_encoder_finish(encoder), m->broken_pointers);
    cr_assert_eq(hsd_sink_finish(&sink, &err), HSD_OK, "%s", err.text);
    hsd_encoder_free(encoder);
    hsd_sink_close(&sink);
}

static bool fragments_match(const model *m, const hsd_chunk *chunk)
{
    for (size_t i = 0; i < chunk->fragment_count; i++) {
        const hsd_object_header *head =
            &HSD_ITEMS(&m->heads, hsd_object_header)[chunk->first_id + i];
        const hsd_fragment *fragment = &chunk->fragments[i];
        if (fragment->address != head->address || fragment->size_words != head->size_words ||
            fragment->shape != head->shape || fragment->zone != head->zone)
            return false;
    }
    return true;
}

static bool targets_match(const model *m, const hsd_chunk *chunk, size_t first_word)
{
    size_t count = 0;
    for (size_t at = first_word; at < first_word + chunk->word_count; at++) {
        hsd_id id = m->classes.data[at] == HSD_WORD_REFERENCE
                        ? hsd_reference_id(HSD_ITEMS(&m->words, uint64_t)[at])
                        : HSD_NO_POINTER;
        if (m->classes.data[at] >= HSD_WORD_REFERENCE &&
            (count == chunk->target_count || chunk->targets[count++] != id))
            return false;
    }
    return count == chunk->target_count;
}

/* Returns how many chunks went on with an object. */
static size_t check_round_trip(const model *m, int fd)
{
    hsd_container container;
    hsd_error err;
    hsd_chunk chunk = {0};
    size_t done_words = 0, continued = 0;
    cr_assert_eq(hsd_container_open(&container, fd, false, &err), HSD_OK, "%s", err.text);
    hsd_decoder *decoder = hsd_decoder_new(&container, &m->schema);
    for (const hsd_section *at = NULL;
         (at = hsd_container_next(&container, HSD_SECTION_OBJECTS, at));) {
        bool profiled = m->schema.header_words > 1;
        hsd_chunk_sections sections = {at, profiled ? at + 1 : NULL, at + 1 + profiled,
                                       at + 2 + profiled};
        bool same = hsd_decode_chunk(decoder, &sections, HSD_PART_ALL, &err, &chunk) == HSD_OK &&
                    done_words + chunk.word_count <= m->classes.size &&
                    fragments_match(m, &chunk) &&
                    memcmp(chunk.classes, m->classes.data + done_words, chunk.word_count) == 0 &&
                    memcmp(chunk.words, HSD_ITEMS(&m->words, uint64_t) + done_words,
                           chunk.word_count * sizeof(uint64_t)) == 0;
        same = same &&
               hsd_decode_chunk(decoder, &sections, HSD_PART_TARGETS, &err, &chunk) == HSD_OK &&
               targets_match(m, &chunk, done_words);
        if (!same)
            cr_assert_fail("the chunk at byte %zu came back changed", (size_t)at->offset);
        done_words += chunk.word_count;
        continued += chunk.lead_offset != 0;
    }
    cr_assert_eq(done_words, m->classes.size);
    hsd_chunk_free(&chunk);
    hsd_decoder_free(decoder);
    hsd_container_close(&container);
    return continued;
}

Test(codec, random_objects_come_back_unchanged)
{
    size_t continued = 0;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        model m = {.seed = seed};
        int fd = memfd_create("chunks", 0);
        write_random_objects(&m, fd);
        continued += check_round_trip(&m, fd);
        close(fd);
        hsd_buffer_free(&m.schema.shapes);
        hsd_buffer_free(&m.heads);
        hsd_buffer_free(&m.words);
        hsd_buffer_free(&m.classes);
    }
    cr_assert_gt(continued, 0, "no object spanned chunks");
}

Test(codec, crc_is_the_standard_one)
{
    static const char pangram[] = "The quick brown fox jumps over the lazy dog";
    cr_assert_eq(hsd_crc32("123456789", 9), 0xcbf43926u);
    cr_assert_eq(hsd_crc32(pangram, strlen(pangram)), 0x414fa339u);
    cr_assert_eq(hsd_crc32("", 0), 0);
}

Test(codec, a_varint_that_never_ends_fails_its_cursor)
{
    uint8_t endless[2 * HSD_VARINT_MAX_BYTES];
    memset(endless, 0xff, sizeof endless);
    for (size_t size = 0; size <= sizeof endless; size++) {
        hsd_cursor cursor = hsd_cursor_over(endless, size);
        hsd_cursor_varint(&cursor);
        cr_assert(cursor.failed);
    }
}
