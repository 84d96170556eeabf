#include "format/decoder.h"

#include "format/base/allocator.h"
#include "format/base/fail.h"

enum { BATCH_POINTERS = 1024, FEW_POINTERS = 4, ONE_BYTE_TOKENS = 128 };

struct hsd_decoder {
    const hsd_container *container;
    const hsd_schema *schema;
    hsd_section_reader reader;
    hsd_buffer content;
    hsd_cursor streams[HSD_SECTION_STREAMS];
    bool invalid; /* something was read that is out of range */
    hsd_pointer_model pointer_model;
    hsd_value_model value_model;
    uint16_t usual_sizes[UINT8_MAX + 1]; /* for a byte that is the whole token of a fixed shape */
    uint64_t listed[BATCH_POINTERS + HSD_FIXED_MAX_WORDS + FEW_POINTERS];
};

static const hsd_shape *shapes_of(const hsd_decoder *decoder)
{
    return HSD_ITEMS(&decoder->schema->shapes, hsd_shape);
}

hsd_decoder *hsd_decoder_new(const hsd_container *container, const hsd_schema *schema)
{
    hsd_decoder *decoder = hsd_memory_take(sizeof *decoder);
    if (!decoder)
        return NULL;
    decoder->container = container;
    decoder->schema = schema;
    for (size_t shape = 0, token = HSD_TOKEN_FIRST_SHAPE;
         shape < HSD_COUNT(&schema->shapes, hsd_shape) && token < ONE_BYTE_TOKENS; shape++, token++)
        decoder->usual_sizes[token] = (uint16_t)shapes_of(decoder)[shape].size_words;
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
        shapes_of(decoder)[shape].size_words || chunk->first_id == 0 ||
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
    const hsd_shape *shapes = shapes_of(decoder);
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

static inline uint64_t get_value(hsd_decoder *decoder, uint32_t column)
{
    hsd_value_model *model = &decoder->value_model;
    uint64_t *column_last = &model->columns[column % HSD_COLUMN_STATES], code;
    unsigned token = hsd_cursor_byte(&decoder->streams[hsd_token_stream(column)]);
    unsigned base = token >> HSD_VALUE_WIDTH_BITS, width = token % (1 << HSD_VALUE_WIDTH_BITS);
    const uint8_t *bytes = hsd_cursor_take(&decoder->streams[hsd_operand_stream(column)], width);
    if (!bytes || base >= HSD_BASE_COUNT || width > sizeof code) {
        decoder->invalid = true;
        return 0;
    }
    memcpy(&code, bytes, sizeof code); /* a section is followed by a spare word */
    code = width ? code & UINT64_MAX >> (64 - 8 * width) : 0;
    const uint64_t bases[HSD_BASE_COUNT] = {0, *column_last, model->last};
    return model->last = *column_last = bases[base] + hsd_unzigzag(code);
}

/* A pointer that is to be read. Pointers are listed first and read in batches, since a loop over
 * each object's own would end where no processor can foresee. */
enum { PLACE_BITS = 21, COLUMN_BITS = 14 };
_Static_assert(HSD_CHUNK_MAX_WORDS < 1 << PLACE_BITS, "a word's place must fit");
_Static_assert(2 * HSD_COLUMN_STATES + HSD_FIXED_MAX_WORDS < 1 << COLUMN_BITS, "a column too");

/* Adding this gives the next word, in the next column. */
#define NEXT_POINTER ((uint64_t)1 << COLUMN_BITS | 1)

typedef uint64_t two_words __attribute__((vector_size(2 * sizeof(uint64_t))));

static inline uint64_t listed_pointer(size_t fragment, uint64_t word, uint32_t column)
{
    return ((uint64_t)fragment << PLACE_BITS | word) << COLUMN_BITS | column;
}

HSD_HOT void read_listed_as(hsd_decoder *decoder, hsd_chunk *chunk, size_t count, bool as_targets)
{
    hsd_pointer_model *model = &decoder->pointer_model;
    uint64_t *words = HSD_ITEMS(&chunk->word_store, uint64_t);
    uint32_t *targets =
        as_targets ? HSD_ITEMS(&chunk->target_store, uint32_t) + chunk->target_count : NULL;
    hsd_id frontier = model->frontier, last = model->last, highest = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t listed = decoder->listed[i];
        uint32_t column = listed % (1 << COLUMN_BITS);
        size_t at = (listed >> COLUMN_BITS) % (1 << PLACE_BITS);
        hsd_id *column_last = &model->columns[column % HSD_COLUMN_STATES].last, target;
        uint64_t *stride = &model->columns[column % HSD_COLUMN_STATES].stride;
        hsd_cursor *tokens = &decoder->streams[hsd_token_stream(column)];
        hsd_cursor *operands = tokens + HSD_COLUMN_STREAMS;
        unsigned token = hsd_cursor_byte(tokens), mode = token >> HSD_REFERENCE_TAG_BITS;
        if (mode == HSD_POINTER_NEXT) {
            target = ++frontier;
        } else if (mode == HSD_POINTER_CACHED_STATIC) {
            target = model->statics[hsd_cursor_byte(operands)];
        } else if (mode == HSD_POINTER_STRIDE) {
            target = *column_last + *stride;
        } else if (mode == HSD_POINTER_FOLLOW) {
            target = frontier = last + 1;
        } else if (mode <= HSD_POINTER_NEAR_LAST) {
            const hsd_id bases[] = {frontier, *column_last,
                                    chunk->first_id + (listed >> (COLUMN_BITS + PLACE_BITS)), last};
            target =
                bases[mode - HSD_POINTER_NEAR_FRONTIER] + hsd_unzigzag(hsd_cursor_varint(operands));
        } else if (mode == HSD_POINTER_STATIC) {
            target = hsd_cursor_varint(operands);
            model->statics[target % HSD_STATIC_CACHE_SLOTS] = target;
        } else {
            uint64_t word = mode == HSD_POINTER_NULL ? 0 : hsd_cursor_word(operands);
            decoder->invalid |= mode > HSD_POINTER_BROKEN;
            if (as_targets) {
                targets[i] = HSD_NO_POINTER;
                continue;
            }
            words[at] = word;
            chunk->class_store.data[at] =
                mode == HSD_POINTER_NULL ? HSD_WORD_NULL : HSD_WORD_BROKEN;
            continue;
        }
        if (mode <= HSD_POINTER_NEAR_LAST) {
            *stride = target - *column_last;
            last = *column_last = target;
        }
        highest = target > highest ? target : highest;
        if (as_targets)
            targets[i] = target < HSD_NO_POINTER ? (uint32_t)target : HSD_NO_POINTER;
        else
            words[at] = hsd_reference(target, hsd_reference_tag(token));
    }
    model->frontier = frontier;
    model->last = last;
    chunk->target_count += as_targets ? count : 0;
    decoder->invalid |= highest && highest >= decoder->schema->object_count;
}

static void read_listed(hsd_decoder *decoder, hsd_chunk *chunk, size_t count)
{
    if (chunk->targets)
        read_listed_as(decoder, chunk, count, true);
    else
        read_listed_as(decoder, chunk, count, false);
}

/* Which of its object's words, counted from the end of the header, a fragment's word `at` is. */
static uint64_t field_of(const hsd_decoder *decoder, const hsd_chunk *chunk, size_t fragment,
                         uint64_t at)
{
    return (fragment == 0 ? chunk->lead_offset : 0) + at - decoder->schema->header_words;
}

/* Takes the number of pointers that are listed, and returns it. */
static size_t get_runs(hsd_decoder *decoder, hsd_chunk *chunk, size_t index, uint64_t at,
                       size_t listed)
{
    const hsd_fragment *fragment = &chunk->fragments[index];
    const hsd_shape *shape = &shapes_of(decoder)[fragment->shape];
    uint64_t *words = HSD_ITEMS(&chunk->word_store, uint64_t) + fragment->first_word;
    uint8_t *classes = chunk->class_store.data + fragment->first_word;
    while (at < fragment->word_count) {
        uint64_t run = hsd_cursor_varint(&decoder->streams[HSD_STREAM_OWN]);
        uint64_t count = run >> HSD_RUN_CLASS_BITS;
        unsigned word_class = run % (1 << HSD_RUN_CLASS_BITS);
        if (word_class == HSD_WORD_CODE) {
            decoder->invalid |= count >= HSD_COUNT(&decoder->schema->shapes, hsd_shape);
            words[at] = count;
            classes[at++] = HSD_WORD_CODE;
            continue;
        }
        if (count == 0 || count > fragment->word_count - at || word_class > HSD_WORD_REFERENCE) {
            decoder->invalid = true;
            break;
        }
        memset(classes + at, (int)word_class, count);
        for (uint64_t k = at; word_class == HSD_WORD_REFERENCE && k < at + count; k++) {
            decoder->listed[listed++] =
                listed_pointer(index, fragment->first_word + k,
                               hsd_variable_column(shape, field_of(decoder, chunk, index, k)));
            if (listed >= BATCH_POINTERS)
                read_listed(decoder, chunk, listed), listed = 0;
        }
        at += count;
    }
    return listed;
}

HSD_HOT void get_pointers(hsd_decoder *decoder, hsd_chunk *chunk, bool as_targets)
{
    const uint32_t header_words = decoder->schema->header_words;
    const hsd_shape *shapes = shapes_of(decoder);
    uint64_t *words = HSD_ITEMS(&chunk->word_store, uint64_t);
    uint8_t *classes = chunk->class_store.data;
    size_t listed = chunk->lead_offset ? get_runs(decoder, chunk, 0, 0, 0) : 0;
    const hsd_fragment *fragments = chunk->fragments;
    for (size_t i = hsd_chunk_first_start(chunk), count = chunk->fragment_count; i < count; i++) {
        const uint32_t first = fragments[i].first_word, shape_index = fragments[i].shape;
        const hsd_shape *shape = &shapes[shape_index];
        const uint32_t size = shape->size_words, pointer_count = shape->pointer_words;
        uint64_t pointer = listed_pointer(
            i, as_targets ? 0 : first + header_words + shape->unused_words, shape->first_column);
        if (!as_targets || size == 0) {
            words[first] = shape_index;
            /* The next object's classes replace those that spill over. */
            if (size <= sizeof shape->first_classes)
                memcpy(classes + first, shape->first_classes, sizeof shape->first_classes);
            else
                hsd_shape_classes(shape, header_words, classes + first);
        }
        for (uint64_t k = 0; k < FEW_POINTERS; k += 2) {
            two_words pair = pointer + (two_words){k * NEXT_POINTER, (k + 1) * NEXT_POINTER};
            memcpy(decoder->listed + listed + k, &pair, sizeof pair);
        }
        for (uint32_t k = FEW_POINTERS; k < pointer_count; k++)
            decoder->listed[listed + k] = pointer + k * NEXT_POINTER;
        listed += pointer_count;
        if (size == 0)
            listed = get_runs(decoder, chunk, i, header_words, listed);
        if (listed >= BATCH_POINTERS)
            read_listed(decoder, chunk, listed), listed = 0;
    }
    read_listed(decoder, chunk, listed);
}

static void get_references(hsd_decoder *decoder, hsd_chunk *chunk)
{
    get_pointers(decoder, chunk, false);
}

static void get_targets(hsd_decoder *decoder, hsd_chunk *chunk)
{
    get_pointers(decoder, chunk, true);
}

static void get_headers(hsd_decoder *decoder, hsd_chunk *chunk)
{
    const uint32_t header_words = decoder->schema->header_words;
    uint64_t *words = HSD_ITEMS(&chunk->word_store, uint64_t);
    for (size_t i = hsd_chunk_first_start(chunk); i < chunk->fragment_count; i++)
        for (uint32_t at = 1; at < header_words; at++)
            words[chunk->fragments[i].first_word + at] =
                get_value(decoder, hsd_header_column(header_words, chunk->fragments[i].shape, at));
}

/* Takes the run of octets at a word, and returns its length. */
static size_t get_octets(hsd_decoder *decoder, const uint8_t *classes, size_t most, uint64_t *words)
{
    const uint64_t eight_octets = UINT64_MAX / UINT8_MAX * HSD_WORD_OCTETS;
    size_t count = 1;
    while (most - count >= sizeof eight_octets &&
           memcmp(classes + count, &eight_octets, sizeof eight_octets) == 0)
        count += sizeof eight_octets;
    while (count < most && classes[count] == HSD_WORD_OCTETS)
        count++;
    const uint8_t *bytes =
        hsd_cursor_take(&decoder->streams[HSD_STREAM_OWN], count * sizeof *words);
    if (bytes)
        memcpy(words, bytes, count * sizeof *words);
    return count;
}

static void get_variable_data(hsd_decoder *decoder, hsd_chunk *chunk, size_t index)
{
    const hsd_fragment *fragment = &chunk->fragments[index];
    const hsd_shape *shape = &shapes_of(decoder)[fragment->shape];
    uint64_t *words = HSD_ITEMS(&chunk->word_store, uint64_t) + fragment->first_word;
    const uint8_t *classes = chunk->classes + fragment->first_word;
    for (size_t at = index < hsd_chunk_first_start(chunk) ? 0 : decoder->schema->header_words;
         at < fragment->word_count; at++)
        if (classes[at] == HSD_WORD_UNUSED)
            words[at] = 0;
        else if (classes[at] == HSD_WORD_OCTETS)
            at += get_octets(decoder, classes + at, fragment->word_count - at, words + at) - 1;
        else if (classes[at] == HSD_WORD_FIELD || classes[at] == HSD_WORD_DATA)
            words[at] =
                get_value(decoder, hsd_variable_column(shape, field_of(decoder, chunk, index, at)));
}

static void get_data(hsd_decoder *decoder, hsd_chunk *chunk)
{
    const uint32_t header_words = decoder->schema->header_words;
    const hsd_shape *shapes = shapes_of(decoder);
    const hsd_fragment *fragments = chunk->fragments;
    for (size_t i = 0, count = chunk->fragment_count; i < count; i++) {
        const hsd_shape *shape = &shapes[fragments[i].shape];
        if (shape->size_words == header_words + shape->pointer_words)
            continue;
        if (shape->size_words == 0) {
            get_variable_data(decoder, chunk, i);
            continue;
        }
        uint64_t *word =
            HSD_ITEMS(&chunk->word_store, uint64_t) + fragments[i].first_word + header_words;
        const uint32_t columns = shape->size_words - header_words - shape->unused_words;
        for (uint32_t k = 0; k < shape->unused_words; k++)
            *word++ = 0;
        for (uint32_t k = shape->pointer_words; k < columns; k++)
            word[k] = get_value(decoder, shape->first_column + k);
    }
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
    return decode_part(decoder, section, get_targets, err, chunk);
}

hsd_status hsd_decode_parts(hsd_decoder *decoder, const hsd_chunk_sections *sections,
                            unsigned parts, hsd_error *err, hsd_chunk *chunk)
{
    hsd_status status = HSD_OK;
    if (parts & HSD_PART_HEADERS && sections->headers)
        status = decode_part(decoder, sections->headers, get_headers, err, chunk);
    if (status == HSD_OK && parts & HSD_PART_TARGETS)
        status = decode_targets(decoder, sections->references, err, chunk);
    else if (status == HSD_OK && parts & (HSD_PART_REFERENCES | HSD_PART_DATA))
        status = decode_part(decoder, sections->references, get_references, err, chunk);
    if (status == HSD_OK && parts & HSD_PART_DATA)
        status = decode_part(decoder, sections->data, get_data, err, chunk);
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
