#include "format/decoder.h"

#include "format/base/allocator.h"
#include "format/base/fail.h"
#include "format/decoder_state.h"

enum { ONE_BYTE_TOKENS = 128 };

hsd_decoder *hsd_decoder_new(const hsd_container *container, const hsd_schema *schema)
{
    hsd_decoder *decoder = hsd_memory_take(sizeof *decoder);
    if (!decoder)
        return NULL;
    decoder->container = container;
    decoder->schema = schema;
    for (size_t shape = 0, token = HSD_TOKEN_FIRST_SHAPE;
         shape < HSD_COUNT(&schema->shapes, hsd_shape) && token < ONE_BYTE_TOKENS; shape++, token++)
        decoder->usual_sizes[token] = (uint16_t)hsd_decoder_shapes(decoder)[shape].size_words;
    return decoder;
}

void hsd_decoder_free(hsd_decoder *decoder)
{
    if (!decoder)
        return;
    hsd_section_reader_free(&decoder->reader);
    hsd_buffer_free(&decoder->content);
    hsd_memory_give(decoder, sizeof *decoder);
}

void hsd_chunk_free(hsd_chunk *chunk)
{
    hsd_buffer_free(&chunk->fragment_store);
    hsd_buffer_free(&chunk->word_store);
    hsd_buffer_free(&chunk->class_store);
    hsd_buffer_free(&chunk->target_store);
    *chunk = (hsd_chunk){0};
}

static hsd_status load(hsd_decoder *decoder, const hsd_section *section, hsd_error *err)
{
    enum { MOST_BYTES_PER_WORD = 32 };
    if (section->header.raw_bytes > (uint64_t)HSD_CHUNK_MAX_WORDS * MOST_BYTES_PER_WORD)
        return hsd_section_fail(section, err, "it is larger than a chunk can be");
    decoder->invalid = false;
    return hsd_section_read(decoder->container, section, &decoder->reader, err, &decoder->content);
}

static bool read_lead(hsd_decoder *decoder, hsd_cursor *cursor, uint64_t address, hsd_chunk *chunk,
                      hsd_fragment *lead)
{
    uint64_t shape = hsd_cursor_varint(cursor);
    lead->size_words = hsd_cursor_bounded(cursor, HSD_MAX_OBJECT_WORDS);
    lead->zone = (uint32_t)hsd_cursor_bounded(cursor, UINT32_MAX);
    if (shape >= HSD_COUNT(&decoder->schema->shapes, hsd_shape) ||
        hsd_decoder_shapes(decoder)[shape].size_words || chunk->first_id == 0 ||
        chunk->lead_offset < decoder->schema->header_words ||
        chunk->lead_offset >= lead->size_words)
        return false;
    uint64_t left = lead->size_words - chunk->lead_offset;
    lead->shape = (uint32_t)shape;
    lead->address = address - chunk->lead_offset * sizeof(uint64_t);
    lead->first_word = 0;
    lead->word_count = (uint32_t)(left < chunk->word_count ? left : chunk->word_count);
    chunk->first_id--;
    return true;
}

/* Most objects have a common, fixed shape and lie right after the last. Reads up to `most` such
 * objects, without checks, and returns how many there were. */
static __attribute__((noinline)) size_t
read_usual_starts(const uint16_t *sizes, const uint8_t *tokens, size_t most, hsd_fragment *before)
{
    uint64_t address = before->address + before->size_words * sizeof(uint64_t);
    uint64_t used = before->first_word + before->word_count, size;
    const uint64_t zone = ((uint64_t)before->zone << 32) - HSD_TOKEN_FIRST_SHAPE;
    size_t count = 0;
    for (; count < most && (size = sizes[tokens[count]]); count++) {
        /* Two stores in place of four. */
        const uint64_t pairs[] = {zone + tokens[count], size << 32 | used};
        hsd_fragment *fragment = &before[count + 1];
        fragment->address = address;
        fragment->size_words = size;
        memcpy(&fragment->shape, &pairs[0], sizeof *pairs);
        memcpy(&fragment->first_word, &pairs[1], sizeof *pairs);
        address += size * sizeof(uint64_t);
        used += size;
    }
    return count;
}

/* Fills fragments from `fragment` up to `end`, the first at `address` and at word `used` of the
 * chunk. */
static bool read_starts(const hsd_decoder *decoder, hsd_cursor tokens, hsd_cursor operands,
                        uint64_t address, uint64_t used, uint64_t word_count,
                        hsd_fragment *fragment, const hsd_fragment *end)
{
    const hsd_shape *shapes = hsd_decoder_shapes(decoder);
    const uint64_t shape_count = HSD_COUNT(&decoder->schema->shapes, hsd_shape);
    const uint64_t header_words = decoder->schema->header_words;
    uint64_t previous = used ? fragment[-1].address : 0;
    uint32_t zone = 0;
    while (fragment != end && !tokens.failed) {
        uint64_t token = hsd_cursor_varint(&tokens), shape = token - HSD_TOKEN_FIRST_SHAPE;
        if (__builtin_expect(shape >= shape_count, 0)) {
            if (token == HSD_TOKEN_GAP)
                address += hsd_unzigzag(hsd_cursor_varint(&operands)) * sizeof(uint64_t);
            else if (token == HSD_TOKEN_NEXT_PAGE)
                address = (address | (HSD_CODEC_PAGE_BYTES - 1)) + 1;
            else if (token == HSD_TOKEN_ZONE)
                zone = (uint32_t)hsd_cursor_bounded(&operands, UINT32_MAX);
            else
                return false;
            continue;
        }
        uint64_t size = shapes[shape].size_words, here = size;
        if (size == 0) {
            size = hsd_cursor_bounded(&operands, HSD_MAX_OBJECT_WORDS);
            here = size < word_count - used ? size : word_count - used;
            if (here < header_words)
                return false;
        }
        if (here > word_count - used || address <= previous)
            return false;
        *fragment =
            (hsd_fragment){address, size, (uint32_t)shape, zone, (uint32_t)used, (uint32_t)here};
        size_t room = (size_t)(end - fragment) - 1, left = hsd_cursor_left(&tokens);
        size_t more =
            read_usual_starts(decoder->usual_sizes, tokens.at, room < left ? room : left, fragment);
        tokens.at += more;
        fragment += more;
        previous = fragment->address;
        used = fragment->first_word + fragment->word_count;
        if (used > word_count || previous < address)
            return false;
        address = previous + fragment++->size_words * sizeof(uint64_t);
    }
    return used == word_count && hsd_cursor_finished(&tokens) && hsd_cursor_finished(&operands);
}

static hsd_status decode_objects(hsd_decoder *decoder, const hsd_section *section, hsd_error *err,
                                 hsd_chunk *chunk)
{
    HSD_TRY(load(decoder, section, err));
    hsd_cursor cursor = hsd_cursor_over(decoder->content.data, decoder->content.size);
    uint64_t starts = section->header.keys[HSD_CHUNK_KEY_COUNT];
    uint64_t address = section->header.keys[HSD_CHUNK_KEY_ADDRESS], used = 0;
    chunk->first_id = section->header.keys[HSD_CHUNK_KEY_FIRST_ID];
    chunk->word_count = hsd_cursor_bounded(&cursor, HSD_CHUNK_MAX_WORDS);
    chunk->lead_offset = hsd_cursor_varint(&cursor);
    if (chunk->word_count == 0 || starts > chunk->word_count)
        return hsd_section_fail(section, err, "its counts are out of range");
    if (!hsd_buffer_reserve(&chunk->fragment_store, (starts + 1) * sizeof(hsd_fragment)))
        return hsd_fail_memory(err);

    hsd_fragment *fragments = HSD_ITEMS(&chunk->fragment_store, hsd_fragment), *first = fragments;
    if (chunk->lead_offset) {
        if (!read_lead(decoder, &cursor, address, chunk, first++))
            return hsd_section_fail(section, err, "it continues an impossible object");
        used = fragments->word_count;
        address += used * sizeof(uint64_t);
    }
    uint64_t token_bytes = hsd_cursor_varint(&cursor);
    const uint8_t *tokens = hsd_cursor_take(&cursor, token_bytes);
    if (cursor.failed || !read_starts(decoder, hsd_cursor_over(tokens, token_bytes), cursor,
                                      address, used, chunk->word_count, first, first + starts))
        return hsd_section_fail(section, err, "its list of objects does not decode");
    chunk->fragments = fragments;
    chunk->fragment_count = hsd_chunk_first_start(chunk) + starts;
    return HSD_OK;
}

static hsd_status open_streams(hsd_decoder *decoder, const hsd_section *section, hsd_error *err)
{
    uint64_t sizes[HSD_SECTION_STREAMS];
    HSD_TRY(load(decoder, section, err));
    hsd_cursor cursor = hsd_cursor_over(decoder->content.data, decoder->content.size);
    for (size_t i = 0; i < HSD_SECTION_STREAMS; i++)
        sizes[i] = hsd_cursor_varint(&cursor);
    for (size_t i = 0; i < HSD_SECTION_STREAMS; i++) {
        const uint8_t *bytes = hsd_cursor_take(&cursor, sizes[i]);
        if (!bytes)
            return hsd_section_fail(section, err, "stream %zu goes past its end", i);
        decoder->streams[i] = hsd_cursor_over(bytes, sizes[i]);
    }
    if (!hsd_cursor_finished(&cursor))
        return hsd_section_fail(section, err, "its streams do not add up to its size");
    return HSD_OK;
}

static hsd_status close_streams(const hsd_decoder *decoder, const hsd_section *section,
                                hsd_error *err)
{
    if (decoder->invalid)
        return hsd_section_fail(section, err, "it holds a value that is out of range");
    for (size_t i = 0; i < HSD_SECTION_STREAMS; i++)
        if (!hsd_cursor_finished(&decoder->streams[i]))
            return hsd_section_fail(section, err, "stream %zu does not fit the objects", i);
    return HSD_OK;
}

static hsd_status decode_part(hsd_decoder *decoder, const hsd_section *section,
                              void (*get)(hsd_decoder *, hsd_chunk *), hsd_error *err,
                              hsd_chunk *chunk)
{
    if (!hsd_buffer_reserve(&chunk->word_store, chunk->word_count * sizeof(uint64_t)) ||
        !hsd_buffer_reserve(&chunk->class_store, chunk->word_count + sizeof(uint64_t)))
        return hsd_fail_memory(err);
    chunk->words = HSD_ITEMS(&chunk->word_store, uint64_t);
    chunk->classes = chunk->class_store.data;
    memset(&decoder->pointer_model, 0, sizeof decoder->pointer_model);
    memset(&decoder->value_model, 0, sizeof decoder->value_model);
    HSD_TRY(open_streams(decoder, section, err));
    get(decoder, chunk);
    return close_streams(decoder, section, err);
}

static hsd_status decode_targets(hsd_decoder *decoder, const hsd_section *section, hsd_error *err,
                                 hsd_chunk *chunk)
{
    if (!hsd_buffer_reserve(&chunk->target_store, chunk->word_count * sizeof *chunk->targets))
        return hsd_fail_memory(err);
    chunk->targets = HSD_ITEMS(&chunk->target_store, uint32_t);
    return decode_part(decoder, section, hsd_read_targets, err, chunk);
}

hsd_status hsd_decode_parts(hsd_decoder *decoder, const hsd_chunk_sections *sections,
                            unsigned parts, hsd_error *err, hsd_chunk *chunk)
{
    hsd_status status = HSD_OK;
    if (parts & HSD_PART_HEADERS && sections->headers)
        status = decode_part(decoder, sections->headers, hsd_read_headers, err, chunk);
    if (status == HSD_OK && parts & HSD_PART_TARGETS)
        status = decode_targets(decoder, sections->references, err, chunk);
    else if (status == HSD_OK && parts & (HSD_PART_REFERENCES | HSD_PART_DATA))
        status = decode_part(decoder, sections->references, hsd_read_references, err, chunk);
    if (status == HSD_OK && parts & HSD_PART_DATA)
        status = decode_part(decoder, sections->data, hsd_read_data, err, chunk);
    if (status != HSD_OK)
        chunk->fragment_count = 0;
    return status;
}

hsd_status hsd_decode_chunk(hsd_decoder *decoder, const hsd_chunk_sections *sections,
                            unsigned parts, hsd_error *err, hsd_chunk *chunk)
{
    chunk->words = NULL;
    chunk->classes = NULL;
    chunk->targets = NULL;
    chunk->fragment_count = chunk->target_count = 0;
    HSD_TRY(decode_objects(decoder, sections->objects, err, chunk));
    return hsd_decode_parts(decoder, sections, parts, err, chunk);
}
