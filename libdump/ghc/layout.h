/* Everything that differs between GHC versions and ways, as data. Every dump stores one.
 *
 * A field named after a struct member is its byte offset from the start of the struct, profiling
 * header included. Other names end in their unit. What a GHC lacks is HSD_UNKNOWN. */
#ifndef HSD_GHC_LAYOUT_H
#define HSD_GHC_LAYOUT_H

#include "hsdump/runtime.h"

/* clang-format off */
#define HSD_LAYOUT_FIELDS(X) \
    /* the machine and the way */ \
    X(word_bytes) X(header_words) X(tables_next_to_code) X(profiled) X(threaded) \
    /* blocks and their descriptors */ \
    X(block_bytes) X(megablock_bytes) X(descriptor_bytes) \
    X(bd_start) X(bd_free) X(bd_gen) X(bd_gen_no) X(bd_flags) X(bd_blocks) \
    X(bf_evacuated) X(bf_large) X(bf_pinned) X(bf_marked) X(bf_compact) X(bf_nonmoving) \
    X(compact_block_owner) \
    /* generations */ \
    X(gen_max_blocks) X(gen_threads) X(gen_weaks) X(gen_to) X(gen_collections) \
    /* info tables: a standard table, with a constructor's or function's extra part before it */ \
    X(info_bytes) X(info_layout) X(info_type) X(info_srt) \
    X(info_type_name) X(info_description) \
    X(con_info_bytes) X(con_info_name) \
    X(fun_info_bytes) X(fun_info_bitmap) X(fun_info_fun_type) X(fun_info_arity) \
    X(arg_gen) X(arg_gen_big) X(arg_bco) X(bitmap_count_bits) \
    /* closures */ \
    X(thunk_payload) X(static_link) \
    X(pap_arity) X(pap_n_args) X(pap_fun) X(pap_payload) \
    X(ap_arity) X(ap_n_args) X(ap_fun) X(ap_payload) \
    X(ap_stack_size) X(ap_stack_fun) X(ap_stack_payload) \
    X(continuation_size) X(continuation_payload) \
    X(bco_instrs) X(bco_literals) X(bco_ptrs) X(bco_arity) X(bco_size) X(bco_bitmap) \
    X(bytes_size) X(bytes_payload) \
    X(array_count) X(array_size) X(array_payload) X(small_array_count) X(small_array_payload) \
    X(weak_cfinalizers) X(weak_key) X(weak_value) X(weak_finalizer) X(weak_link) X(weak_bytes) \
    X(trec_previous) X(trec_used) X(trec_entries) X(trec_entry_bytes) X(trec_bytes) \
    X(compact_total_words) X(compact_bytes) \
    /* threads and stacks */ \
    X(tso_link) X(tso_global_link) X(tso_stack) X(tso_what_next) X(tso_flags) \
    X(tso_why_blocked) X(tso_why_blocked_bytes) X(tso_block_info) X(tso_id) X(tso_saved_errno) \
    X(tso_dirty) X(tso_bound) X(tso_cap) X(tso_trec) X(tso_label) X(tso_blocked_exceptions) \
    X(tso_bq) X(tso_alloc_limit) X(tso_stack_words) X(tso_cccs) X(tso_bytes) \
    X(stack_size) X(stack_dirty) X(stack_sp) X(stack_payload) \
    X(ret_fun_size) X(ret_fun_fun) X(ret_fun_payload) \
    /* values of what_next and why_blocked */ \
    X(next_run) X(next_interpret) X(next_killed) X(next_complete) \
    X(why_not_blocked) X(why_mvar) X(why_mvar_read) X(why_black_hole) X(why_read) X(why_write) \
    X(why_delay) X(why_stm) X(why_ccall) X(why_ccall_interruptible) X(why_throw_to) \
    X(why_migrating) X(why_io_completion) \
    /* cost centres, their stacks and the tables of a stack's children */ \
    X(cc_id) X(cc_label) X(cc_module) X(cc_srcloc) X(cc_mem_alloc) X(cc_time_ticks) \
    X(cc_is_caf) X(cc_link) \
    X(ccs_id) X(ccs_cc) X(ccs_previous) X(ccs_index_table) X(ccs_root) X(ccs_depth) \
    X(ccs_scc_count) X(ccs_selected) X(ccs_time_ticks) X(ccs_mem_alloc) \
    X(ccs_inherited_alloc) X(ccs_inherited_ticks) \
    X(index_cc) X(index_ccs) X(index_next) X(index_back_edge)
/* clang-format on */

/* The only sizes that this release reads or writes. */
enum {
    HSD_WORD_BYTES = 8,
    HSD_TAG_MASK = 7,
    HSD_BLOCK_BYTES = 4096,
    HSD_MEGABLOCK_BYTES = 1 << 20,
    HSD_ARG_PATTERNS = 32,
};

typedef struct {
#define HSD_LAYOUT_MEMBER(name) uint64_t name;
    HSD_LAYOUT_FIELDS(HSD_LAYOUT_MEMBER)
#undef HSD_LAYOUT_MEMBER
    uint64_t type_number[HSD_TYPE_COUNT];  /* GHC's number for each closure type */
    uint64_t arg_bitmap[HSD_ARG_PATTERNS]; /* small bitmaps of the standard fun_types */
} hsd_layout;

/* The record as a list of named values, in which form it is stored and compared. */
enum { HSD_LAYOUT_ENTRIES = sizeof(hsd_layout) / sizeof(uint64_t), HSD_LAYOUT_NAME_BYTES = 48 };

void hsd_layout_entry_name(size_t entry, char name[HSD_LAYOUT_NAME_BYTES]);
uint64_t hsd_layout_entry(const hsd_layout *layout, size_t entry);
void hsd_layout_set_entry(hsd_layout *layout, size_t entry, uint64_t value);

/* Makes every entry HSD_UNKNOWN. */
void hsd_layout_clear(hsd_layout *layout);

/* NULL if closures can be decoded with the layout, or else the name of an entry that forbids it.
 * In a layout that passes, each fixed field lies inside its closure's fixed part. */
const char *hsd_layout_fault(const hsd_layout *layout);

/* HSD_TYPE_INVALID_OBJECT for a number that the layout does not list. */
hsd_closure_type hsd_layout_closure_type(const hsd_layout *layout, uint64_t number);

#endif
