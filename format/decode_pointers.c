/* The section of pointers, into a chunk's words or into its list of targets. */
#include "format/decoder_state.h"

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

/* Takes the number of pointers that are listed, and returns it. */
static size_t get_runs(hsd_decoder *decoder, hsd_chunk *chunk, size_t index, uint64_t at,
                       size_t listed)
{
    const hsd_fragment *fragment = &chunk->fragments[index];
    const hsd_shape *shape = &hsd_decoder_shapes(decoder)[fragment->shape];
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
            decoder->listed[listed++] = listed_pointer(
                index, fragment->first_word + k,
                hsd_variable_column(shape, hsd_fragment_field(decoder, chunk, index, k)));
            if (listed >= HSD_BATCH_POINTERS)
                read_listed(decoder, chunk, listed), listed = 0;
        }
        at += count;
    }
    return listed;
}

HSD_HOT void get_pointers(hsd_decoder *decoder, hsd_chunk *chunk, bool as_targets)
{
    const uint32_t header_words = decoder->schema->header_words;
    const hsd_shape *shapes = hsd_decoder_shapes(decoder);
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
        for (uint64_t k = 0; k < HSD_FEW_POINTERS; k += 2) {
            two_words pair = pointer + (two_words){k * NEXT_POINTER, (k + 1) * NEXT_POINTER};
            memcpy(decoder->listed + listed + k, &pair, sizeof pair);
        }
        for (uint32_t k = HSD_FEW_POINTERS; k < pointer_count; k++)
            decoder->listed[listed + k] = pointer + k * NEXT_POINTER;
        listed += pointer_count;
        if (size == 0)
            listed = get_runs(decoder, chunk, i, header_words, listed);
        if (listed >= HSD_BATCH_POINTERS)
            read_listed(decoder, chunk, listed), listed = 0;
    }
    read_listed(decoder, chunk, listed);
}

void hsd_read_references(hsd_decoder *decoder, hsd_chunk *chunk)
{
    get_pointers(decoder, chunk, false);
}

void hsd_read_targets(hsd_decoder *decoder, hsd_chunk *chunk)
{
    get_pointers(decoder, chunk, true);
}
