/* Fields, frames and info tables, as `show` and `threads` print them. */
#ifndef HSDUMP_TOOLS_CLOSURE_PRINT_H
#define HSDUMP_TOOLS_CLOSURE_PRINT_H

#include "cli.h"

#define CLI_TRY(call)               \
    do {                            \
        hsd_status tried_ = (call); \
        if (tried_ != HSD_OK)       \
            return tried_;          \
    } while (0)

/* Its name, and its place in the source if that is known. */
void cli_put_code(const hsd_code *code);
/* NULL stands for frames that did not decode. */
void cli_put_frame_code(const hsd_code *code);
/* The type, name, location and address; null for NULL. */
json_t *cli_json_code(const hsd_code *code);

/* Makes *out, or prints a line if `out` is NULL. */
hsd_status cli_show_field(hsd_dump *dump, const hsd_closure_field *field, int indent,
                          hsd_error *err, json_t **out);
/* The first `most` frames of a closure, if it has any, with their slots. They are added to
 * `parent`, or printed if that is NULL. */
hsd_status cli_show_frames(hsd_dump *dump, hsd_id id, uint64_t most, int indent, hsd_error *err,
                           json_t *parent);

#endif
