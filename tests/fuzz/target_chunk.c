/* Input: a SHAP section and the sections of one chunk, in plain form. */
#include "format/base/fail.h"
#include "format/decoder.h"
#include "tests/fuzz/forms.h"
#include "tests/fuzz/targets.h"

#include <unistd.h>

/* What decoder.h promises. */
static void check_fragments(const hsd_schema *schema, const hsd_chunk *chunk)
{
    uint64_t used = 0;
    FUZZ_REQUIRE(chunk->fragment_count > 0 && chunk->word_count <= HSD_CHUNK_MAX_WORDS);
    for (size_t i = 0; i < chunk->fragment_count; i++) {
        const hsd_fragment *fragment = &chunk->fragments[i];
        uint64_t before = i == 0 ? chunk->lead_offset : 0;
        FUZZ_REQUIRE(fragment->shape < HSD_COUNT(&schema->shapes, hsd_shape));
        FUZZ_REQUIRE(fragment->first_word == used && fragment->word_count > 0);
        FUZZ_REQUIRE(before + fragment->word_count >= schema->header_words);
        FUZZ_REQUIRE(fragment->size_words <= HSD_MAX_OBJECT_WORDS);
        FUZZ_REQUIRE(i + 1 == chunk->fragment_count
                         ? before + fragment->word_count <= fragment->size_words
                         : before + fragment->word_count == fragment->size_words);
        FUZZ_REQUIRE(i == 0 || fragment->address > fragment[-1].address);
        used += fragment->word_count;
    }
    FUZZ_REQUIRE(used == chunk->word_count);
}

static void check_words(const hsd_schema *schema, const hsd_chunk *all, const hsd_chunk *pointers)
{
    FUZZ_REQUIRE(memcmp(all->classes, pointers->classes, all->word_count) == 0);
    for (size_t i = 0; i < all->word_count; i++) {
        if (all->classes[i] == HSD_WORD_REFERENCE)
            FUZZ_REQUIRE(hsd_reference_id(all->words[i]) < schema->object_count);
        if (all->classes[i] == HSD_WORD_CODE)
            FUZZ_REQUIRE(all->words[i] < HSD_COUNT(&schema->shapes, hsd_shape));
        if (all->classes[i] == HSD_WORD_UNUSED || all->classes[i] == HSD_WORD_NULL)
            FUZZ_REQUIRE(all->words[i] == 0);
        if (all->classes[i] >= HSD_WORD_CODE)
            FUZZ_REQUIRE(all->classes[i] <= HSD_WORD_BROKEN && all->words[i] == pointers->words[i]);
    }
}

static void check_targets(const hsd_chunk *all, const hsd_chunk *listed)
{
    size_t count = 0;
    for (size_t i = 0; i < all->word_count; i++) {
        hsd_id id = all->classes[i] == HSD_WORD_REFERENCE ? hsd_reference_id(all->words[i])
                                                          : HSD_NO_POINTER;
        if (all->classes[i] >= HSD_WORD_REFERENCE)
            FUZZ_REQUIRE(count < listed->target_count &&
                         listed->targets[count++] == (id < HSD_NO_POINTER ? id : HSD_NO_POINTER));
    }
    FUZZ_REQUIRE(count == listed->target_count);
}

static hsd_status decode(const hsd_container *container, const hsd_schema *schema, hsd_error *err)
{
    hsd_chunk_sections sections = {hsd_container_next(container, HSD_SECTION_OBJECTS, NULL),
                                   hsd_container_next(container, HSD_SECTION_HEADERS, NULL),
                                   hsd_container_next(container, HSD_SECTION_REFERENCES, NULL),
                                   hsd_container_next(container, HSD_SECTION_DATA, NULL)};
    if (!sections.objects || !sections.references || !sections.data)
        return hsd_fail(err, HSD_E_INVALID, "no chunk");
    hsd_decoder *decoder = hsd_decoder_new(container, schema);
    hsd_chunk all = {0}, part = {0};
    FUZZ_REQUIRE(decoder);
    if (fuzz_dump_call(hsd_decode_chunk(decoder, &sections, 0, err, &part), err))
        check_fragments(schema, &part);
    hsd_status status = hsd_decode_chunk(decoder, &sections, HSD_PART_ALL, err, &all);
    if (fuzz_dump_call(status, err)) {
        FUZZ_REQUIRE(!hsd_decode_chunk(decoder, &sections, HSD_PART_REFERENCES, err, &part));
        check_words(schema, &all, &part);
        FUZZ_REQUIRE(!hsd_decode_chunk(decoder, &sections, HSD_PART_TARGETS, err, &part));
        check_targets(&all, &part);
    } else {
        FUZZ_REQUIRE(all.fragment_count == 0);
    }
    hsd_chunk_free(&all);
    hsd_chunk_free(&part);
    hsd_decoder_free(decoder);
    return status;
}

hsd_status fuzz_chunk(const uint8_t *data, size_t size, hsd_error *err)
{
    hsd_cursor input = hsd_cursor_over(data, size);
    test_section shapes;
    if (!test_plain_next(&input, &shapes))
        return hsd_fail(err, HSD_E_INVALID, "no shapes");
    hsd_cursor content = hsd_cursor_over(shapes.content, shapes.header.raw_bytes);
    hsd_schema schema = {0};
    hsd_status status = hsd_fail(err, HSD_E_INVALID, "bad shapes");
    hsd_schema_read(&schema, &content);
    if (hsd_cursor_finished(&content)) {
        hsd_container container;
        int fd = test_plain_pack(input.at, hsd_cursor_left(&input));
        status = hsd_container_open(&container, fd, false, err);
        if (fuzz_dump_call(status, err))
            status = decode(&container, &schema, err);
        hsd_container_close(&container);
        close(fd);
    }
    hsd_buffer_free(&schema.shapes);
    return status;
}
