/* The sections of profiling words and of data. */
#include "format/decoder_state.h"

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

void hsd_read_headers(hsd_decoder *decoder, hsd_chunk *chunk)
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
    const hsd_shape *shape = &hsd_decoder_shapes(decoder)[fragment->shape];
    uint64_t *words = HSD_ITEMS(&chunk->word_store, uint64_t) + fragment->first_word;
    const uint8_t *classes = chunk->classes + fragment->first_word;
    for (size_t at = index < hsd_chunk_first_start(chunk) ? 0 : decoder->schema->header_words;
         at < fragment->word_count; at++)
        if (classes[at] == HSD_WORD_UNUSED)
            words[at] = 0;
        else if (classes[at] == HSD_WORD_OCTETS)
            at += get_octets(decoder, classes + at, fragment->word_count - at, words + at) - 1;
        else if (classes[at] == HSD_WORD_FIELD || classes[at] == HSD_WORD_DATA)
            words[at] = get_value(
                decoder, hsd_variable_column(shape, hsd_fragment_field(decoder, chunk, index, at)));
}

void hsd_read_data(hsd_decoder *decoder, hsd_chunk *chunk)
{
    const uint32_t header_words = decoder->schema->header_words;
    const hsd_shape *shapes = hsd_decoder_shapes(decoder);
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
