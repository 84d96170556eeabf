#include "libdump/rts/self.h"

#include "format/base/allocator.h"
#include "format/base/fail.h"
#include "format/facts.h"
#include "libdump/linux/own_memory.h"
#include "libdump/linux/procfs.h"
#include "libdump/rts/glue.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum {
    FIRST_STABLE_TABLE_ENTRIES = 64,
    UNUSED_STACK_BYTES = 7 << 20, /* of the usual 8 MiB */
    MOST_GUARD_BYTES = 64 << 10,
    LEAST_HEADROOM_BYTES = 16 << 20,
    LEAST_PAUSED_HEADROOM_BYTES = 2 << 20, /* as only the writer grows */
};

typedef struct {
    hsd_subject subject;
    hsd_mappings mappings;
    const hsd_mapping *last_read;
    uint8_t *committed;
} self;

static bool read_own(void *context, uint64_t address, void *out, size_t size)
{
    self *me = context;
    for (uint64_t at = address; at - address < size; at = me->last_read->end) {
        if (!me->last_read || at < me->last_read->start || at >= me->last_read->end)
            me->last_read = hsd_mapping_find(me->subject.mappings, me->subject.mapping_count, at);
        if (!me->last_read || !(me->last_read->flags & HSD_MAPPING_READ))
            return false;
    }
    return hsd_read_own_memory(address, out, size);
}

static bool find_own_resident(void *context, uint64_t start, uint64_t end, uint8_t *out)
{
    (void)context;
    return hsd_pages_find_resident(start, end, out);
}

static int open_own_file(void *context, const hsd_mapping *mapping)
{
    const self *me = context;
    const hsd_mapping *program =
        hsd_mapping_find(me->subject.mappings, me->subject.mapping_count, (uint64_t)open_own_file);
    /* This link still works when the program has been replaced on disk. */
    bool is_program = program && strcmp(program->path, mapping->path) == 0;
    return open(is_program ? "/proc/self/exe" : mapping->path, O_RDONLY | O_NONBLOCK);
}

/* The program can then write to these pages without copying them. */
static void release_own(void *context, uint64_t address, uint64_t size)
{
    (void)context;
    hsd_pages_discard(address, address + size);
}

static void widen_heap(void *context, uint64_t megablock)
{
    hsd_subject *subject = context;
    if (!subject->heap_start || megablock < subject->heap_start)
        subject->heap_start = megablock;
    if (megablock >= subject->heap_end)
        subject->heap_end = megablock + HSD_MEGABLOCK_BYTES;
}

static void note_committed(void *context, uint64_t megablock)
{
    self *me = context;
    me->committed[(megablock - me->subject.heap_start) / HSD_MEGABLOCK_BYTES] = 1;
}

static bool find_heap(self *me)
{
    hsd_subject *subject = &me->subject;
    hsd_glue_list_megablocks(widen_heap, subject);
    /* Megablocks that the runtime has given back can stay resident until the kernel wants them. */
    const hsd_mapping *last =
        hsd_mapping_find(subject->mappings, subject->mapping_count, subject->heap_end - 1);
    if (last && last->end % HSD_MEGABLOCK_BYTES == 0)
        subject->heap_end = last->end;
    uint64_t bytes = subject->heap_end - subject->heap_start;
    uint8_t *resident = hsd_memory_take(bytes / HSD_BLOCK_BYTES);
    subject->committed = me->committed = hsd_memory_take(bytes / HSD_MEGABLOCK_BYTES);
    subject->heap = (const uint8_t *)subject->heap_start;
    if (!resident || !me->committed)
        return false;
    hsd_glue_list_megablocks(note_committed, me);
    if (hsd_pages_find_resident(subject->heap_start, subject->heap_end, resident))
        subject->resident = resident;
    return true;
}

/* A fork does not copy the page tables of files, so only the parent knows what is resident. */
static void add_resident_sizes(self *me, pid_t parent, hsd_buffer *facts)
{
    HSD_SCOPED(hsd_mappings_free) hsd_mappings theirs = {0};
    if (hsd_proc_mappings(parent, true, &theirs) && theirs.list.size) {
        uint64_t total = 0;
        for (size_t i = 0; i < me->subject.mapping_count; i++) {
            hsd_mapping *ours = &HSD_ITEMS(&me->mappings.list, hsd_mapping)[i];
            const hsd_mapping *same =
                hsd_mapping_find(HSD_ITEMS(&theirs.list, hsd_mapping),
                                 HSD_COUNT(&theirs.list, hsd_mapping), ours->end - 1);
            bool is_new = same && (i == 0 || ours[-1].end <= same->start);
            total += ours->resident_bytes =
                is_new && same->resident_bytes != HSD_UNKNOWN ? same->resident_bytes : 0;
        }
        hsd_facts_put_number(facts, "resident_bytes", total);
    }
}

/* The table's size is private to the runtime, but it only ever doubles, and malloc knows it. */
static uint64_t stable_table_entries(uint64_t table)
{
    uint64_t entries = FIRST_STABLE_TABLE_ENTRIES, room = malloc_usable_size((void *)table);
    while (2 * entries * HSD_WORD_BYTES <= room)
        entries *= 2;
    return table ? entries : 0;
}

static void put_number(void *facts, const char *name, uint64_t value)
{
    hsd_facts_put_number(facts, name, value);
}

static void put_facts(const hsd_child_task *task, const hsd_rts_state *runtime, hsd_buffer *facts)
{
    hsd_proc_put_facts(task->parent, task->taken_ns, facts);
    hsd_facts_put_text(facts, "source", "signal");
    hsd_facts_put_text(facts, "ghc_version", runtime->ghc_version);
    hsd_facts_put_text(facts, "way", runtime->way);
    hsd_facts_put_text(facts, "cpu", HSD_NATIVE_CPU);
    hsd_facts_put_text(facts, "consistency",
                       task->is_unsafe        ? "unsafe"
                       : task->after_major_gc ? "major-gc"
                                              : "minor-gc");
    hsd_facts_put_text(facts, "trigger", hsd_trigger_name(task->trigger));
    if (!task->pauses)
        hsd_facts_put_number(facts, "pause_ns", task->pause_ns);
    if (runtime->heap_profile)
        hsd_facts_put_text(facts, "heap_profile", runtime->heap_profile);
    hsd_glue_list_numbers(put_number, facts);
}

static bool is_limited(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

/* Memory that cannot be written does not count against `ulimit -d`. */
static void stop_counting_heap(void)
{
    hsd_subject bounds = {0};
    hsd_glue_list_megablocks(widen_heap, &bounds);
    mprotect((void *)bounds.heap_start, bounds.heap_end - bounds.heap_start, PROT_READ);
}

/* A guard is a mapping of its own or, from glibc 2.42 and Linux 6.13, a page that only faults. */
static bool has_guard(const hsd_subject *subject, const hsd_mapping *m)
{
    const hsd_mapping *before = m - 1;
    uint8_t byte;
    if (!before->flags && before->end == m->start &&
        before->end - before->start <= MOST_GUARD_BYTES)
        return true;
    return !subject->read(subject->context, m->start, &byte, 1);
}

/* The far end of another thread's stack, which the thread never reached. */
static bool starts_unused_stack(const hsd_subject *subject, const hsd_mapping *m)
{
    uint8_t resident[UNUSED_STACK_BYTES / HSD_BLOCK_BYTES];
    uint64_t size = m->end - m->start;
    if (m->path[0] || size <= UNUSED_STACK_BYTES || (uint64_t)resident - m->start < size ||
        !has_guard(subject, m))
        return false;
    return hsd_pages_find_resident(m->start, m->start + UNUSED_STACK_BYTES, resident) &&
           !memchr(resident, HSD_PAGE_PRESENT, sizeof resident);
}

/* Under `ulimit -v` the writer needs the addresses that the program has reserved and not used. */
static void drop_reservations(const hsd_subject *subject)
{
    for (size_t i = 0; i < subject->mapping_count; i++) {
        const hsd_mapping *m = &subject->mappings[i];
        if (!m->flags && !m->path[0])
            munmap((void *)m->start, m->end - m->start);
        else if (i > 0 && starts_unused_stack(subject, m))
            munmap((void *)m->start, UNUSED_STACK_BYTES);
    }
}

/* The thread that was refused memory is this one, and its callers are still on the stack. */
static void describe_unsafe_stop(hsd_subject *subject, hsd_os_thread *thread, hsd_buffer *roots)
{
    hsd_generation_state each;
    for (unsigned number = 0; hsd_glue_generation(number, &each); number++) {
        const hsd_extra_root lists[] = {{.pointer = each.old_threads, .kind = HSD_ROOT_THREAD_LIST},
                                        {.pointer = each.old_weaks, .kind = HSD_ROOT_WEAK_LIST}};
        if (each.is_being_collected)
            hsd_buffer_put(roots, lists, sizeof lists);
        subject->mid_collection |= each.is_being_collected;
    }
    subject->extra_roots = HSD_ITEMS(roots, hsd_extra_root);
    subject->extra_root_count = HSD_COUNT(roots, hsd_extra_root);
    subject->os_threads = thread;
    subject->os_thread_count = !subject->mid_collection;
}

hsd_status hsd_write_self(const hsd_child_task *task, int fd, hsd_error *err,
                          hsd_write_result *result)
{
    hsd_rts_state runtime;
    hsd_buffer facts = {0}, roots = {0};
    hsd_os_thread thread = {.c_stack_pointer = task->c_stack_pointer};
    self me = {0};
    hsd_catch_faults_of_reads();
    hsd_glue_describe(&runtime);
    if (is_limited(RLIMIT_DATA))
        stop_counting_heap();
    if (!hsd_proc_mappings(0, false, &me.mappings))
        return hsd_fail_errno(err, "cannot read /proc/self/maps");
    me.subject = (hsd_subject){
        .layout = &runtime.layout,
        .release_of_ghc = hsd_release_of(runtime.ghc_version),
        .page_bytes = hsd_page_bytes(),
        .mappings = HSD_ITEMS(&me.mappings.list, hsd_mapping),
        .mapping_count = HSD_COUNT(&me.mappings.list, hsd_mapping),
        .context = &me,
        .read = read_own,
        .read_c_memory = read_own,
        .find_resident = find_own_resident,
        .open_file = open_own_file,
        .release = release_own,
        .least_headroom_bytes = task->pauses ? LEAST_PAUSED_HEADROOM_BYTES : LEAST_HEADROOM_BYTES,
        .spares_disk = hsd_trigger_is_unasked(task->trigger),
        .paused_since_ns = task->paused_since_ns,
        .first_generation = runtime.first_generation,
        .stable_table = runtime.stable_table,
        .stable_count = stable_table_entries(runtime.stable_table),
        .may_keep_cafs = runtime.keeps_cafs,
        .may_hide_weaks = runtime.nonmoving,
        .may_hide_threads = hsd_glue_is_marking() || (runtime.nonmoving && task->is_unsafe),
        .may_queue_finalizers = !runtime.nonmoving && !task->is_unsafe,
        .cap_current_thread = runtime.cap_current_thread,
        .all_blocks = task->settings->all_blocks,
        .threads = task->settings->threads,
        .facts = &facts,
    };
    if (is_limited(RLIMIT_AS))
        drop_reservations(&me.subject);
    if (task->is_unsafe)
        describe_unsafe_stop(&me.subject, &thread, &roots);
    put_facts(task, &runtime, &facts);
    add_resident_sizes(&me, task->parent, &facts);
    if (!find_heap(&me))
        return hsd_fail_memory(err);
    return hsd_write_dump(&me.subject, fd, err, result);
}
