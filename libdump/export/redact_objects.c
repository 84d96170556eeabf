/* The objects of a redacted dump. Every word becomes 0 unless it is a pointer, a return address or
 * a listed field. Fields are listed by the byte, since the padding beside one is never cleared by
 * the runtime and holds whatever lay there before. */
#include "format/encoder.h"
#include "libdump/dump/object.h"
#include "libdump/dump/scan.h"
#include "libdump/export/redact.h"
#include "libdump/names/cost_centres.h"
#include "libdump/names/names.h"

#include <assert.h>

enum {
    /* Placeholders lie in the first page, where no closure can: a real address tells the value. */
    PLACEHOLDER_SPACING_BYTES = 0x100,
    BATCH_WORDS = 512,
};

/* What a word that did not decode becomes. 0 would pass for a null pointer. */
#define BROKEN_WORD UINT64_MAX

typedef struct {
    const hsd_redaction *redaction;
    hsd_encoder *encoder;
    bool keeps_eras; /* whether the second profiling word is in use; if not, it may be stale */
} object_writer;

static int placeholder_kind(const hsd_dump *dump, uint32_t shape)
{
    static const char *const constructors[] = {
        [HSD_PLACEHOLDER_CHAR] = "Types.C#", [HSD_PLACEHOLDER_INT] = "Types.I#"};
    const hsd_shape *layout = &HSD_ITEMS(&dump->schema.shapes, hsd_shape)[shape];
    for (int kind = 0; layout->size_words && !layout->pointer_words && kind < HSD_PLACEHOLDER_KINDS;
         kind++)
        if (hsd_name_matches(hsd_dump_info(dump, shape)->constructor, constructors[kind]))
            return kind;
    return HSD_PLACEHOLDER_KINDS;
}

hsd_status hsd_redact_number_objects(hsd_redaction *r, hsd_error *err)
{
    hsd_dump *dump = r->dump;
    hsd_id statics = dump->schema.static_count, models[HSD_PLACEHOLDER_KINDS + 1] = {0};
    /* Each entry holds the closure's kind until the placeholders have been counted. */
    for (hsd_id id = 0; id < statics; id++) {
        hsd_object object;
        HSD_TRY(hsd_object_get(dump, id, err, &object));
        int kind = placeholder_kind(dump, object.shape);
        if (kind == HSD_PLACEHOLDER_KINDS && object.address < HSD_CODEC_PAGE_BYTES)
            return hsd_object_fail(dump, &object, err, "lies in the first page");
        models[kind] = id + 1;
        hsd_buffer_put_word(&r->static_ids, (uint64_t)kind);
    }
    if (r->static_ids.failed)
        return hsd_fail_memory(err);

    hsd_id placeholders[HSD_PLACEHOLDER_KINDS] = {0}, *ids = HSD_ITEMS(&r->static_ids, hsd_id);
    for (int kind = 0; kind < HSD_PLACEHOLDER_KINDS; kind++)
        if (models[kind]) {
            placeholders[kind] = r->placeholder_count;
            r->placeholder_models[r->placeholder_count++] = models[kind] - 1;
        }
    r->schema = dump->schema;
    r->schema.static_count = r->placeholder_count;
    for (hsd_id id = 0; id < statics; id++)
        ids[id] =
            ids[id] < HSD_PLACEHOLDER_KINDS ? placeholders[ids[id]] : r->schema.static_count++;
    assert(r->schema.static_count <= statics); /* a placeholder stands for one closure or more */
    r->schema.object_count -= statics - r->schema.static_count;
    return HSD_OK;
}

/* The bits of an object's word that the field at `offset` covers. */
static uint64_t field_bits(uint64_t word, uint64_t offset, uint64_t width)
{
    if (offset / HSD_WORD_BYTES != word)
        return 0;
    uint64_t bits = width < HSD_WORD_BYTES ? ((uint64_t)1 << 8 * width) - 1 : UINT64_MAX;
    return bits << 8 * (offset % HSD_WORD_BYTES);
}

static uint64_t thread_bits(const hsd_layout *l, uint64_t word)
{
    return field_bits(word, l->tso_what_next, 2) | field_bits(word, l->tso_flags, 4) |
           field_bits(word, l->tso_why_blocked, l->tso_why_blocked_bytes) |
           field_bits(word, l->tso_block_info, 8) |
           field_bits(word, l->tso_id, l->tso_saved_errno - l->tso_id) |
           field_bits(word, l->tso_bound, 8) | field_bits(word, l->tso_cap, 8) |
           field_bits(word, l->tso_stack_words, 4) | field_bits(word, l->tso_cccs, 8);
}

/* The bits of a word of class HSD_WORD_FIELD that give structure: sizes, and a thread's state. */
static uint64_t structural_bits(const hsd_layout *l, hsd_closure_type type, uint64_t word)
{
    switch (type) {
    case HSD_TYPE_ARR_WORDS:
        return field_bits(word, l->bytes_size, 8);
    case HSD_TYPE_PAP:
        return field_bits(word, l->pap_arity, 4) | field_bits(word, l->pap_n_args, 4);
    case HSD_TYPE_AP:
        return field_bits(word, l->ap_n_args, 4);
    case HSD_TYPE_AP_STACK:
        return field_bits(word, l->ap_stack_size, 8);
    case HSD_TYPE_CONTINUATION:
        return field_bits(word, l->continuation_size, 8);
    case HSD_TYPE_STACK:
        return field_bits(word, l->stack_size, 4) | field_bits(word, l->stack_sp, 8);
    case HSD_TYPE_BCO:
        return word >= l->bco_bitmap / HSD_WORD_BYTES
                   ? UINT64_MAX
                   : field_bits(word, l->bco_arity, 4) | field_bits(word, l->bco_size, 4);
    case HSD_TYPE_TREC_CHUNK:
        return field_bits(word, l->trec_used, 8);
    case HSD_TYPE_COMPACT_NFDATA:
        return field_bits(word, l->compact_total_words, 8);
    case HSD_TYPE_TSO:
        return thread_bits(l, word);
    default:
        if (hsd_type_is_array(type))
            return field_bits(word, l->array_count, 8) | field_bits(word, l->array_size, 8);
        return hsd_type_is_small_array(type) ? field_bits(word, l->small_array_count, 8) : 0;
    }
}

static bool is_pointer(uint8_t word_class)
{
    return word_class == HSD_WORD_REFERENCE || word_class == HSD_WORD_NULL ||
           word_class == HSD_WORD_BROKEN;
}

/* Tags go too: the target's info table says all that a reader needs. */
static void redact_pointers(const hsd_redaction *r, const hsd_chunk *chunk, size_t first,
                            size_t count, uint64_t *words, uint64_t *references)
{
    for (size_t i = 0; i < count; i++) {
        uint8_t word_class = chunk->classes[first + i];
        words[i] = word_class == HSD_WORD_BROKEN ? BROKEN_WORD : 0;
        references[i] =
            word_class == HSD_WORD_REFERENCE
                ? hsd_reference(hsd_redacted_id(r, hsd_reference_id(chunk->words[first + i])), 0)
                : HSD_NO_TARGET;
    }
}

static void redact_header(const object_writer *w, const uint64_t *original, uint64_t *words)
{
    for (uint32_t i = 0; i < w->redaction->schema.header_words; i++)
        words[i] = i <= HSD_HEADER_STACK_WORD || w->keeps_eras ? original[i] : 0;
}

static void write_fixed(const object_writer *w, const hsd_chunk *chunk,
                        const hsd_fragment *fragment, const hsd_shape *shape)
{
    uint64_t words[HSD_FIXED_MAX_WORDS], references[HSD_FIXED_MAX_WORDS];
    size_t first_pointer = w->redaction->schema.header_words + shape->unused_words;
    memset(words, 0, shape->size_words * sizeof *words);
    redact_header(w, chunk->words + fragment->first_word, words);
    redact_pointers(w->redaction, chunk, fragment->first_word + first_pointer, shape->pointer_words,
                    words + first_pointer, references);
    hsd_encode_fixed(w->encoder,
                     &(hsd_object_header){fragment->address, fragment->size_words, fragment->shape,
                                          fragment->zone},
                     words, references);
}

/* The length of the run that starts at a word of the chunk. */
static size_t run_length(const hsd_chunk *chunk, size_t first, size_t end)
{
    uint8_t word_class = chunk->classes[first];
    size_t count = 1;
    while (word_class != HSD_WORD_CODE && first + count < end && count < BATCH_WORDS &&
           chunk->classes[first + count] == word_class)
        count++;
    return count;
}

static void write_variable(const object_writer *w, const hsd_chunk *chunk, size_t index)
{
    const hsd_redaction *r = w->redaction;
    const hsd_fragment *fragment = &chunk->fragments[index];
    hsd_closure_type type = hsd_dump_info(r->dump, fragment->shape)->table.type;
    uint64_t words[BATCH_WORDS], references[BATCH_WORDS], offset = index ? 0 : chunk->lead_offset;
    size_t at = fragment->first_word, end = at + fragment->word_count;
    if (offset == 0) {
        redact_header(w, chunk->words + at, words);
        hsd_encode_variable(w->encoder,
                            &(hsd_object_header){fragment->address, fragment->size_words,
                                                 fragment->shape, fragment->zone},
                            words);
        at += r->schema.header_words;
    }
    /* A kept array's last word has stale bytes after the array's own. */
    uint64_t payload = r->dump->layout.bytes_payload / HSD_WORD_BYTES, kept_bytes = 0;
    if (type == HSD_TYPE_ARR_WORDS && hsd_map_find(&r->kept_arrays, chunk->first_id + index + 1))
        kept_bytes = *hsd_map_find(&r->kept_arrays, chunk->first_id + index + 1);

    for (size_t count; at < end; at += count) {
        hsd_word_class word_class = chunk->classes[at];
        uint64_t word = offset + at - fragment->first_word;
        count = run_length(chunk, at, end);
        if (word_class == HSD_WORD_CODE) {
            hsd_encode_code(w->encoder, (uint32_t)chunk->words[at]);
        } else if (is_pointer(word_class)) {
            redact_pointers(r, chunk, at, count, words, references);
            hsd_encode_pointers(w->encoder, words, references, count);
        } else {
            memset(words, 0, count * sizeof *words);
            for (size_t i = 0; word_class == HSD_WORD_FIELD && i < count; i++)
                words[i] = chunk->words[at + i] & structural_bits(&r->dump->layout, type, word + i);
            uint64_t done_bytes = (word - payload) * HSD_WORD_BYTES,
                     run_bytes = count * HSD_WORD_BYTES;
            if (word_class == HSD_WORD_OCTETS && done_bytes < kept_bytes)
                memcpy(words, chunk->words + at,
                       kept_bytes - done_bytes < run_bytes ? kept_bytes - done_bytes : run_bytes);
            hsd_encode_values(w->encoder, word_class, words, count);
        }
    }
}

static hsd_status write_chunk(void *context, unsigned worker, size_t chunk_index,
                              const hsd_chunk *chunk, hsd_error *err)
{
    const object_writer *w = context;
    const hsd_redaction *r = w->redaction;
    (void)worker;
    (void)chunk_index;
    for (size_t i = 0; i < chunk->fragment_count; i++) {
        const hsd_shape *shape =
            &HSD_ITEMS(&r->schema.shapes, hsd_shape)[chunk->fragments[i].shape];
        if (shape->size_words == 0)
            write_variable(w, chunk, i);
        else if (hsd_redacted_id(r, chunk->first_id + i) >= r->placeholder_count)
            write_fixed(w, chunk, &chunk->fragments[i], shape);
    }
    return hsd_sink_status(&r->sink, err);
}

static hsd_status write_placeholders(const object_writer *w, hsd_error *err)
{
    const hsd_redaction *r = w->redaction;
    for (size_t i = 0; i < r->placeholder_count; i++) {
        static const uint64_t zeroes[HSD_FIXED_MAX_WORDS];
        hsd_object model;
        HSD_TRY(hsd_object_get(r->dump, r->placeholder_models[i], err, &model));
        hsd_object_header header = {(i + 1) * PLACEHOLDER_SPACING_BYTES, model.size_words,
                                    model.shape, model.zone};
        hsd_encode_fixed(w->encoder, &header, zeroes, zeroes);
    }
    return HSD_OK;
}

hsd_status hsd_redact_write_objects(hsd_redaction *r, hsd_error *err)
{
    HSD_SCOPED_POINTER(hsd_encoder_free)
    hsd_encoder *encoder = hsd_encoder_new(&r->sink, &r->schema, HSD_CHUNK_USUAL_WORDS);
    object_writer w = {r, encoder, hsd_dump_era_kind(r->dump) != HSD_ERAS_NONE};
    HSD_TRY(encoder ? write_placeholders(&w, err) : hsd_fail_memory(err));
    HSD_TRY(hsd_dump_scan(r->dump,
                          &(hsd_scan){.task = "redacting",
                                      .parts = HSD_PART_ALL,
                                      .in_order = true,
                                      .context = &w,
                                      .visit = write_chunk},
                          err));
    hsd_encoder_finish(encoder);
    return HSD_OK;
}
