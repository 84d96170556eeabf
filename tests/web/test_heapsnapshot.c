/* memlab reads our heap snapshots, and works out its own dominators from them. */
#include "libdump/export/heapsnapshot.h"
#include "libdump/graph/dominators.h"
#include "libdump/graph/order.h"
#include "tests/support/exhibits.h"
#include "tests/support/support.h"
#include "tests/support/zoo.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_DISPUTES = 50 };

static json_t *nodes_by_memlab(const char *dump, test_args disputed_ids)
{
    const char *snapshot = test_path("heap.heapsnapshot"), *nodes = test_path("nodes.json");
    test_hsdump_ok(ARGS("convert", "--to", "heapsnapshot", "-o", snapshot, dump));
    test_run_ok(
        test_args_concat(
            ARGS("node", (TEST_SOURCE_DIR "/tests/web/read_snapshot.js"), snapshot, nodes),
            disputed_ids),
        &(test_options){.dir = test_dir(), .env = ARGS(test_format("TMPDIR=%s", test_dir()))});
    return test_json_array(test_json_parse(test_read_file(nodes, NULL)), "nodes");
}

static size_t count_named(const json_t *nodes, const char *name)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(nodes); i++)
        count += strcmp(test_json_text(json_array_get(nodes, i), "name"), name) == 0;
    return count;
}

/* The ids of the nodes whose retained size is not ours. */
static test_args differing_ids(const hsd_tree *tree, const json_t *nodes)
{
    test_args ids = NULL;
    size_t count = 1; /* `top` */
    HSD_EACH_DOWNWARD (node, hsd_whole_order(tree->graph))
        count++;
    cr_assert_eq(json_array_size(nodes), count);
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        int64_t id = json_integer_value(json_object_get(node, "id"));
        if ((uint64_t)json_integer_value(json_object_get(node, "retained_bytes")) ==
            hsd_retained_bytes(tree, i == 0 ? tree->graph->top : (hsd_node)(id - 3) / 2))
            continue;
        ids = test_args_concat(ids, ARGS(test_format("%" PRId64, id)));
        cr_assert_leq(test_args_count(ids), MOST_DISPUTES, "differ: %s", test_args_text(ids));
    }
    return ids;
}

/* When a dominator changes, memlab revisits only that node's successors, and now and then stops too
 * soon: it credits a TVar with a queue that a transaction's log reaches too. So a size that differs
 * is put to the definition: remove the node, and see what is lost. */
static void assert_same_retained_sizes(const char *path, const json_t *nodes)
{
    hsd_error err;
    hsd_dump *dump;
    const hsd_tree *tree;
    cr_assert_eq(hsd_dump_open(path, NULL, &err, &dump), HSD_OK, "%s", err.text);
    cr_assert_eq(hsd_dump_dominators(dump, &err, &tree), HSD_OK, "%s", err.text);
    cr_assert_eq((uint64_t)test_json_number(json_array_get(nodes, 0), "retained_bytes"),
                 hsd_dump_number(dump, "live_bytes"));
    test_args disputed = differing_ids(tree, nodes);
    cr_log_info("%zu of %zu sizes disputed", test_args_count(disputed), json_array_size(nodes));
    test_args wrong = disputed ? differing_ids(tree, nodes_by_memlab(path, disputed)) : NULL;
    cr_assert_null(wrong, "wrong retained sizes: %s", test_args_text(wrong));
    hsd_dump_close(dump);
}

Test(heapsnapshot, retained_sizes_of_accounts_equal_memlabs)
{
    const char *dump = test_exhibit_accounts("2000");
    json_t *nodes = nodes_by_memlab(dump, NULL);
    assert_same_retained_sizes(dump, nodes);
    cr_assert_eq(count_named(nodes, "main:Main.Account"), 2000);
    cr_assert_eq(count_named(nodes, "main:Main.Needle"), 1);
}

Test(heapsnapshot, retained_sizes_of_every_kind_of_holder_equal_memlabs)
{
    test_zoo *zoo =
        test_zoo_start((test_way){"plain", "-O", ""}, (test_zoo_options){.linkage = TEST_LINKED});
    const char *dump = test_signal_dump(zoo->process);
    assert_same_retained_sizes(dump, nodes_by_memlab(dump, NULL));
}

Test(heapsnapshot, keeps_hostile_names_as_text)
{
    cr_assert_eq(
        count_named(nodes_by_memlab(test_exhibit_graffiti(), NULL), TEST_GRAFFITI_NAME_SHOWN),
        50000);
}

Test(heapsnapshot, refuses_what_would_wrap_in_32_bits)
{
    hsd_error err;
    cr_assert_eq(hsd_heapsnapshot_check_limits(858993458, 1431655765, 4294967295, &err), HSD_OK);
    cr_assert_eq(hsd_heapsnapshot_check_limits(858993459, 0, 0, &err), HSD_E_UNSUPPORTED);
    test_assert_contains(err.text, "at most 858,993,458 objects, and this dump has 858,993,459");
    cr_assert_eq(hsd_heapsnapshot_check_limits(1, 1431655766, 0, &err), HSD_E_UNSUPPORTED);
    test_assert_contains(err.text, "pointers");
    cr_assert_eq(hsd_heapsnapshot_check_limits(1, 0, 4294967296, &err), HSD_E_UNSUPPORTED);
    test_assert_contains(err.text, "bytes in one object");
}
