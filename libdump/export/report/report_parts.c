#include "libdump/export/report/report_parts.h"

#include "libdump/analysis/census/key.h"
#include "libdump/graph/tree.h"

enum { KB = 1000, MOST_ROWS = 2000, MOST_FRAMES = 4000, MOST_SAMPLES = 200, MOST_OWNERS = 200 };
enum { MOST_CONTAINERS = 200, MOST_THREADS = 5, THREAD_RUNS = 40 };

static hsd_status ask_info(hsd_report *r, hsd_error *err, json_t **out)
{
    HSD_TRY(hsd_answer_info(r->dump, err, out));
    if (!r->options.with_contents)
        json_object_del(*out, "arguments");
    return hsd_json_finish(HSD_EXTEND(*out, KEY("name", basename(r->dump->name))), err, out);
}

static hsd_status ask_diff(hsd_report *r, hsd_error *err, json_t **out)
{
    bool has_holders = json_object_get(r->data, "growing");
    HSD_TRY(hsd_answer_diff(r->inputs, &r->options.census,
                            has_holders ? HSD_HOLDERS_NEVER : HSD_HOLDERS_IF_POSSIBLE, MOST_ROWS,
                            err, out));
    const char *cause = json_string_value(json_object_get(*out, "holders_missing"));
    if (cause)
        hsd_report_lacks(r, "holders of the growth", cause);
    if (has_holders)
        *out = hsd_answer_add_holders(*out, &r->series, hsd_inputs_count(r->inputs), MOST_ROWS);
    return hsd_json_finish(*out, err, out);
}

static hsd_status ask_series(hsd_report *r, hsd_error *err, json_t **out)
{
    hsd_census_options options = r->options.census;
    options.quiet = true;
    return hsd_answer_series(r->inputs, &options, MOST_SAMPLES, err, out);
}

static hsd_status ask_growing(hsd_report *r, hsd_error *err, json_t **out)
{
    r->series.last = r->dump;
    return hsd_answer_growing_leaks(r->inputs, &(hsd_leaks_question){.work = &r->series}, err, out);
}

static hsd_status ask_memory(hsd_report *r, hsd_error *err, json_t **out)
{
    return hsd_answer_memory(r->dump, MOST_OWNERS, false, err, out);
}

static hsd_status ask_leaks(hsd_report *r, hsd_error *err, json_t **out)
{
    hsd_status status = hsd_answer_leaks(r->dump, &(hsd_leaks_question){0}, err, out);
    hsd_dump_forget_holders(r->dump);
    return status;
}

static json_int_t retained_by_row(const json_t *row)
{
    return json_integer_value(json_object_get(json_object_get(row, "group"), "retained_bytes"));
}

/* Rows are dropped from the end, so a parent must come before its children. */
static hsd_status ask_dominators(hsd_report *r, hsd_error *err, json_t **out)
{
    HSD_TRY(hsd_answer_dominators(r->dump, NULL, MOST_FRAMES, err, out));
    json_t *rows = json_object_get(*out, "objects"), *row;
    HSD_SCOPED_FREE hsd_map_slot *ranked = calloc(json_array_size(rows) + 1, sizeof *ranked);
    size_t index;
    if (!ranked)
        return hsd_fail_memory(err);
    json_array_foreach (rows, index, row) {
        uint64_t depth_first = (uint64_t)json_integer_value(json_object_get(row, "row"));
        ranked[index] = (hsd_map_slot){(uint64_t)retained_by_row(row), depth_first << 32 | index};
    }
    qsort(ranked, json_array_size(rows), sizeof *ranked, hsd_map_largest_key_first);
    json_t *sorted = json_array();
    for (size_t i = 0; i < json_array_size(rows); i++)
        hsd_json_append(&sorted, json_incref(json_array_get(rows, (uint32_t)ranked[i].value)));
    return hsd_json_finish(HSD_EXTEND(*out, KEY("objects", sorted)), err, out);
}

static hsd_status ask_containers(hsd_report *r, hsd_error *err, json_t **out)
{
    return hsd_answer_containers(r->dump, MOST_CONTAINERS, err, out);
}

/* Fields come first, because the count by field and shape serves the others too. */
static const char *const usual_keys[] = {"field",           "closure-type", "info-table",
                                         "defining-module", "package",      "cost-centre"};

static const char *chosen_key(const hsd_report *r)
{
    return r->options.census.by ? r->options.census.by : "closure-type";
}

/* The caller's options hold for the key that it chose. Another key is left out where the dump has
 * no such thing, and fields where there is no graph. */
static hsd_status add_census(hsd_report *r, const char *key, bool by_info_table_too, hsd_error *err,
                             json_t **list)
{
    bool is_chosen = strcmp(key, chosen_key(r)) == 0, is_needed = is_chosen && !by_info_table_too;
    hsd_census_options options = is_chosen ? r->options.census : (hsd_census_options){0};
    char by[128];
    json_t *census;
    if (!is_needed && strcmp(key, "field") == 0 && !json_object_get(r->data, "dominators"))
        return HSD_OK;
    snprintf(by, sizeof by, "%s,info-table", key);
    options.by = by_info_table_too ? by : key;
    options.quiet |= !is_needed;
    hsd_status status = hsd_answer_census(r->dump, &options, false, MOST_ROWS, err, &census);
    if (status == HSD_OK)
        hsd_json_append(list, HSD_EXTEND(census, KEY("filtered", options.only[0] != NULL)));
    return !is_needed && (status == HSD_E_UNSUPPORTED || status == HSD_E_INVALID) ? HSD_OK : status;
}

/* The page opens on the first. */
static hsd_status ask_censuses(hsd_report *r, hsd_error *err, json_t **out)
{
    *out = json_array();
    HSD_TRY(add_census(r, chosen_key(r), false, err, out));
    for (size_t i = 0; i < HSD_LENGTH(usual_keys); i++)
        if (strcmp(usual_keys[i], chosen_key(r)) != 0)
            HSD_TRY(add_census(r, usual_keys[i], false, err, out));
    hsd_dump_forget_fields(r->dump);
    return hsd_json_finish(*out, err, out);
}

static hsd_status ask_breakdowns(hsd_report *r, hsd_error *err, json_t **out)
{
    bool has_chosen = false;
    *out = json_array();
    for (size_t i = 0; i < HSD_LENGTH(usual_keys); i++) {
        has_chosen |= strcmp(usual_keys[i], chosen_key(r)) == 0;
        if (strcmp(usual_keys[i], "info-table") != 0)
            HSD_TRY(add_census(r, usual_keys[i], true, err, out));
    }
    if (!has_chosen && !strchr(chosen_key(r), ','))
        HSD_TRY(add_census(r, chosen_key(r), true, err, out));
    return hsd_json_finish(*out, err, out);
}

/* A cycle is kept whole, or it would read as a shorter one. */
static void cut_stack(json_t *group)
{
    json_t *runs = json_object_get(group, "frames");
    size_t kept = 0;
    while (kept < THREAD_RUNS) {
        json_int_t cycle =
            json_integer_value(json_object_get(json_array_get(runs, kept), "cycle_runs"));
        kept += cycle ? (size_t)cycle : 1;
    }
    while (json_array_size(runs) > kept) {
        json_array_remove(runs, json_array_size(runs) - 1);
        json_object_set(group, "frames_cut", json_true());
    }
}

static hsd_status ask_threads(hsd_report *r, hsd_error *err, json_t **out)
{
    hsd_threads_question question = {.most_groups = MOST_ROWS,
                                     .most_threads = MOST_THREADS,
                                     .with_retained = json_object_get(r->data, "dominators")};
    size_t index;
    json_t *group;
    HSD_TRY(hsd_answer_threads(r->dump, &question, err, out));
    json_array_foreach (json_object_get(*out, "groups"), index, group)
        cut_stack(group);
    return HSD_OK;
}

static void collect_addresses(json_t *path, json_t *addresses)
{
    size_t index;
    json_t *step;
    json_array_foreach (json_object_get(path, "steps"), index, step)
        json_object_set(addresses, json_string_value(json_object_get(step, "address")),
                        json_true());
}

/* The threads that paths go through, which may be any of their groups. */
static hsd_status ask_holding_threads(hsd_report *r, hsd_error *err, json_t **out)
{
    json_auto_t *on_paths = json_object();
    json_t *answer, *path;
    size_t which, index;
    if (!json_object_get(r->data, "threads"))
        return hsd_json_finish(json_array(), err, out);
    json_array_foreach (json_object_get(r->data, "retainers"), which, answer)
        json_array_foreach (json_object_get(answer, "paths"), index, path)
            collect_addresses(path, on_paths);
    return hsd_answer_threads_at(r->dump, on_paths, err, out);
}

/* The budgets and the page must together stay under 5 MB. A series comes first, so that the graphs
 * of its earlier dumps are gone before that of the last is made. */
/* clang-format off */
const hsd_report_part hsd_report_parts[] = {
    {"info", "description", ask_info, 50 * KB, 1, false,
     {"executable", "mappings", "blocks", "rts_flags"}},
    {"series", "chart", ask_series, 250 * KB, 2, false, {NULL}},
    {"growing", "growing suspects", ask_growing, 200 * KB, 2, true, {"examples", "holders"}},
    {"diff", "diff", ask_diff, 350 * KB, 2, false,
     {"dumps", "holders_missing", "keys", "resident"}},
    {"memory", "memory split", ask_memory, 80 * KB, 1, true,
     {"outside_heap", "owners_missing", "blocks", "megablocks", "byte_arrays", "total_byte_arrays"}},
    {"leaks", "leak suspects", ask_leaks, 200 * KB, 1, true, {"examples", "holders"}},
    {"dominators", "flame graph", ask_dominators, 1000 * KB, 1, true, {"parent", "partial"}},
    {"containers", "containers", ask_containers, 100 * KB, 1, true, {NULL}},
    {"breakdowns", "makeup of bands", ask_breakdowns, 500 * KB, 1, true, {"name"}},
    {"censuses", "census", ask_censuses, 900 * KB, 1, false, {"names"}},
    {"retainers", "paths", hsd_report_ask_paths, 900 * KB, 1, true,
     {"slot", "field", "kind", "elements", "element", "partial"}},
    {"threads", "threads", ask_threads, 300 * KB, 1, true,
     {"what_next", "why_blocked", "flags", "flag_names", "saved_errno", "dirty",
      "allocation_limit", "waits_on", "address"}},
    {"holding_threads", "threads on paths", ask_holding_threads, 40 * KB, 1, true, {NULL}},
    {0},
};
/* clang-format on */
