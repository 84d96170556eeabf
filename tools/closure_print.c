#include "closure_print.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { FIELD_VALUE_WIDTH = 60, NAME_COLUMN = 12, FEWEST_SLOTS = 16 };

void cli_put_code(const hsd_code *code)
{
    cli_put_text(code->name);
    fputs(code->location[0] ? " at " : "", stdout);
    cli_put_text(code->location);
}

void cli_put_frame_code(const hsd_code *code)
{
    const char *type = code ? hsd_closure_type_name(code->type) : "(frames that did not decode)";
    fputs(type, stdout);
    if (code && strcmp(code->name, type) != 0) {
        fputs("  ", stdout);
        cli_put_code(code);
    }
}

json_t *cli_json_code(const hsd_code *code)
{
    if (!code)
        return json_null();
    return json_pack("{ss so so so}", "type", hsd_closure_type_name(code->type), "name",
                     cli_json_text(code->name), "location",
                     cli_json_text(code->location[0] ? code->location : NULL), "address",
                     cli_json_address(code->address));
}

static json_t *json_field(const hsd_closure_field *field, const char *value)
{
    json_t *json =
        json_pack("{ss ss}", "name", field->name, "kind", hsd_field_kind_name(field->kind));
    if (field->kind == HSD_FIELD_POINTER) {
        json_object_set_new(json, "address", cli_json_address(field->value));
        json_object_set_new(json, "tag", json_integer(field->tag));
        json_object_set_new(json, "value", cli_json_text(value));
    } else if (field->kind == HSD_FIELD_NUMBER) {
        json_object_set_new(json, "number", json_integer((json_int_t)field->value));
    } else if (field->kind != HSD_FIELD_REDACTED) {
        json_object_set_new(json, "word", cli_json_address(field->value));
    }
    if (field->kind == HSD_FIELD_CODE)
        json_object_set_new(json, "code", cli_json_code(field->code));
    if (field->meaning[0])
        json_object_set_new(json, "meaning", json_string(field->meaning));
    return json;
}

static void print_field(const hsd_closure_field *field, const char *value, int indent)
{
    printf("%*s%-*s ", indent, "", NAME_COLUMN, field->name);
    switch (field->kind) {
    case HSD_FIELD_POINTER:
        printf("0x%" PRIx64 "  %s", field->value, value);
        break;
    case HSD_FIELD_DATA:
        printf("%" PRId64 "  (0x%" PRIx64 ")", (int64_t)field->value, field->value);
        break;
    case HSD_FIELD_NUMBER:
        printf("%" PRId64, (int64_t)field->value);
        break;
    case HSD_FIELD_BITS:
        printf("0x%" PRIx64, field->value);
        break;
    case HSD_FIELD_BROKEN:
        printf("0x%" PRIx64 "  (did not decode)", field->value);
        break;
    case HSD_FIELD_CODE:
        cli_put_frame_code(field->code);
        break;
    default:
        printf("(%s)", hsd_field_kind_name(field->kind));
    }
    printf("%s%s\n", field->meaning[0] ? "  " : "", field->meaning);
}

hsd_status cli_show_field(hsd_dump *dump, const hsd_closure_field *field, int indent,
                          hsd_error *err, json_t **out)
{
    char *value = NULL;
    if (field->kind == HSD_FIELD_POINTER)
        CLI_TRY(hsd_closure_value(dump, field->target, FIELD_VALUE_WIDTH, err, &value));
    if (out)
        *out = json_field(field, value);
    else
        print_field(field, value ? value : "", indent);
    free(value);
    return HSD_OK;
}

static hsd_status show_frame(hsd_dump *dump, const hsd_frame *frame, uint64_t most, int indent,
                             hsd_error *err, json_t *frames)
{
    json_t *slots = NULL, *slot = NULL;
    if (frames) {
        json_array_append_new(frames, json_pack("{so so so s[]}", "address",
                                                cli_json_address(frame->address), "code",
                                                cli_json_code(frame->code), "slot_count",
                                                cli_json_number(frame->slot_count), "slots"));
        slots = json_object_get(json_array_get(frames, json_array_size(frames) - 1), "slots");
    } else {
        printf("%*s", indent, "");
        cli_put_frame_code(frame->code);
        putchar('\n');
    }
    for (uint64_t i = 0; i < frame->slot_count && i < most; i++) {
        hsd_closure_field field;
        CLI_TRY(hsd_frame_slot_at(dump, frame, i, err, &field));
        CLI_TRY(cli_show_field(dump, &field, indent + 2, err, frames ? &slot : NULL));
        if (frames)
            json_array_append_new(slots, slot);
    }
    if (!frames && frame->slot_count > most)
        printf("%*s(%" PRIu64 " more slots)\n", indent + 2, "", frame->slot_count - most);
    return HSD_OK;
}

hsd_status cli_show_frames(hsd_dump *dump, hsd_id id, uint64_t most, int indent, hsd_error *err,
                           json_t *parent)
{
    hsd_frame frame;
    CLI_TRY(hsd_frame_first(dump, id, err, &frame));
    if (frame.holder == HSD_UNKNOWN)
        return HSD_OK;
    if (parent)
        json_object_set_new(parent, "frames", json_array());
    for (uint64_t shown = 0; shown < most && frame.holder != HSD_UNKNOWN; shown++) {
        CLI_TRY(show_frame(dump, &frame, most < FEWEST_SLOTS ? FEWEST_SLOTS : most, indent, err,
                           json_object_get(parent, "frames")));
        CLI_TRY(hsd_frame_next(dump, &frame, err));
    }
    if (parent)
        json_object_set_new(parent, "frames_cut", json_boolean(frame.holder != HSD_UNKNOWN));
    else if (frame.holder != HSD_UNKNOWN)
        printf("%*s(more frames; --top 0 shows all)\n", indent, "");
    return HSD_OK;
}
