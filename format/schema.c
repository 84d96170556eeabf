#include "format/codec.h"

enum { LEAST_SHAPE_BYTES = 3, MAX_SHAPES = 1 << 23 };

void hsd_shape_classes(const hsd_shape *shape, uint32_t header_words, uint8_t *classes)
{
    memset(classes, HSD_WORD_DATA, shape->size_words);
    memset(classes, HSD_WORD_FIELD, header_words);
    memset(classes + header_words, HSD_WORD_UNUSED, shape->unused_words);
    memset(classes + header_words + shape->unused_words, HSD_WORD_REFERENCE, shape->pointer_words);
    classes[0] = HSD_WORD_CODE;
}

void hsd_schema_add(hsd_schema *schema, hsd_shape shape)
{
    size_t count = HSD_COUNT(&schema->shapes, hsd_shape);
    shape.first_column = 0;
    if (count) {
        const hsd_shape *last = &HSD_ITEMS(&schema->shapes, hsd_shape)[count - 1];
        uint32_t fixed_columns = last->size_words - schema->header_words - last->unused_words;
        shape.first_column =
            last->first_column + (last->size_words ? fixed_columns : HSD_VARIABLE_COLUMNS);
        if (shape.first_column >= 2 * HSD_COLUMN_STATES)
            shape.first_column -= HSD_COLUMN_STATES;
    }
    if (shape.size_words <= sizeof shape.first_classes)
        hsd_shape_classes(&shape, schema->header_words, shape.first_classes);
    hsd_buffer_put(&schema->shapes, &shape, sizeof shape);
}

void hsd_schema_write(const hsd_schema *schema, hsd_buffer *out)
{
    size_t count = HSD_COUNT(&schema->shapes, hsd_shape);
    hsd_buffer_put_varint(out, schema->header_words);
    hsd_buffer_put_varint(out, schema->object_count);
    hsd_buffer_put_varint(out, schema->static_count);
    hsd_buffer_put_varint(out, count);
    for (size_t i = 0; i < count; i++) {
        const hsd_shape *shape = &HSD_ITEMS(&schema->shapes, hsd_shape)[i];
        hsd_buffer_put_varint(out, shape->size_words);
        hsd_buffer_put_varint(out, shape->unused_words);
        hsd_buffer_put_varint(out, shape->pointer_words);
    }
    out->failed |= schema->shapes.failed;
}

void hsd_schema_read(hsd_schema *schema, hsd_cursor *cursor)
{
    schema->header_words = (uint32_t)hsd_cursor_bounded(cursor, HSD_HEADER_MAX_WORDS);
    schema->object_count = hsd_cursor_bounded(cursor, HSD_MAX_OBJECTS);
    schema->static_count = hsd_cursor_bounded(cursor, schema->object_count);
    uint64_t count = hsd_cursor_count(cursor, LEAST_SHAPE_BYTES);
    if (schema->header_words == 0 || count > MAX_SHAPES)
        hsd_cursor_fail(cursor);
    for (uint64_t i = 0; i < count && !cursor->failed; i++) {
        hsd_shape shape = {0};
        shape.size_words = (uint32_t)hsd_cursor_bounded(cursor, HSD_FIXED_MAX_WORDS);
        shape.unused_words = (uint32_t)hsd_cursor_bounded(cursor, shape.size_words);
        shape.pointer_words = (uint32_t)hsd_cursor_bounded(cursor, shape.size_words);
        if (shape.size_words &&
            schema->header_words + shape.unused_words + shape.pointer_words > shape.size_words)
            hsd_cursor_fail(cursor);
        else
            hsd_schema_add(schema, shape);
    }
}
