#include "tests/fuzz/model.h"

#include "libdump/dump/scan.h"
#include "tests/fuzz/targets.h"
#include "tests/support/plain.h"

#include <unistd.h>

static hsd_status add_chunk(void *context, unsigned worker, size_t index, const hsd_chunk *chunk,
                            hsd_error *err)
{
    fuzz_model *model = context;
    (void)worker, (void)index, (void)err;
    for (size_t i = hsd_chunk_first_start(chunk); i < chunk->fragment_count; i++) {
        const hsd_fragment *fragment = &chunk->fragments[i];
        fuzz_object object = {
            {fragment->address, fragment->size_words, fragment->shape, fragment->zone},
            model->classes.size + fragment->first_word};
        hsd_buffer_put(&model->objects, &object, sizeof object);
    }
    hsd_buffer_put(&model->words, chunk->words, chunk->word_count * sizeof(uint64_t));
    hsd_buffer_put(&model->classes, chunk->classes, chunk->word_count);
    return HSD_OK;
}

bool fuzz_model_load(fuzz_model *model, const hsd_dump *dump)
{
    hsd_error err;
    uint64_t words = 0;
    *model = (fuzz_model){0};
    if (hsd_dump_scan(dump,
                      &(hsd_scan){.task = "",
                                  .parts = HSD_PART_ALL,
                                  .in_order = true,
                                  .context = model,
                                  .visit = add_chunk},
                      &err) != HSD_OK)
        return false;
    for (hsd_id id = 0; id < HSD_COUNT(&model->objects, fuzz_object); id++) {
        if (fuzz_model_object(model, id)->first_word != words)
            return false;
        words += fuzz_model_object(model, id)->head.size_words;
    }
    return words > 0 && words == model->classes.size;
}

void fuzz_model_free(fuzz_model *model)
{
    hsd_buffer_free(&model->objects);
    hsd_buffer_free(&model->words);
    hsd_buffer_free(&model->classes);
}

static uint64_t reference_of(uint64_t word, uint8_t word_class)
{
    return word_class == HSD_WORD_REFERENCE ? word : HSD_NO_TARGET;
}

static void put_object(hsd_encoder *encoder, const hsd_schema *schema,
                       const hsd_object_header *head, const uint64_t *words, const uint8_t *classes)
{
    const hsd_shape *shape = &HSD_ITEMS(&schema->shapes, hsd_shape)[head->shape];
    uint64_t references[HSD_FIXED_MAX_WORDS], at = schema->header_words + shape->unused_words;
    if (shape->size_words) {
        for (uint32_t i = 0; i < shape->pointer_words; i++)
            references[i] = reference_of(words[at + i], classes[at + i]);
        hsd_encode_fixed(encoder, head, words, references);
        return;
    }
    hsd_encode_variable(encoder, head, words);
    for (uint64_t count; at < head->size_words; at += count) {
        count = 1;
        references[0] = reference_of(words[at], classes[at]);
        if (classes[at] == HSD_WORD_CODE) {
            hsd_encode_code(encoder, (uint32_t)words[at]);
        } else if (classes[at] > HSD_WORD_CODE) {
            hsd_encode_pointers(encoder, &words[at], references, 1);
        } else {
            while (at + count < head->size_words && classes[at + count] == classes[at])
                count++;
            hsd_encode_values(encoder, classes[at], &words[at], count);
        }
    }
}

void fuzz_model_put_chunks(const fuzz_model *model, const hsd_schema *schema, uint32_t chunk_words,
                           hsd_buffer *plain)
{
    int fd = test_memory_file(NULL, 0);
    hsd_sink sink;
    hsd_error err;
    hsd_sink_open(&sink, fd);
    hsd_encoder *encoder = hsd_encoder_new(&sink, schema, chunk_words);
    FUZZ_REQUIRE(encoder);
    for (hsd_id id = 0; id < HSD_COUNT(&model->objects, fuzz_object); id++) {
        const fuzz_object *object = fuzz_model_object(model, id);
        put_object(encoder, schema, &object->head,
                   HSD_ITEMS(&model->words, uint64_t) + object->first_word,
                   model->classes.data + object->first_word);
    }
    hsd_encoder_finish(encoder);
    hsd_encoder_free(encoder);
    FUZZ_REQUIRE(hsd_sink_finish(&sink, &err) == HSD_OK && test_plain_unpack(fd, plain));
    hsd_sink_close(&sink);
    close(fd);
}
