/* The stopped program, as the writer sees it. The three sources of memory (the program's own
 * forked child, a copy of another process, a core file) each fill one of these. */
#ifndef HSD_WRITER_SUBJECT_H
#define HSD_WRITER_SUBJECT_H

#include "format/base/buffer.h"
#include "libdump/ghc/layout.h"
#include "libdump/ghc/release.h"
#include "libdump/linux/pages.h"
#include "libdump/linux/procfs.h"

/* The CPU that this is compiled for, as the fact "cpu" names it. */
#if defined(__x86_64__)
#define HSD_NATIVE_CPU "x86_64"
#elif defined(__aarch64__)
#define HSD_NATIVE_CPU "aarch64"
#else
#define HSD_NATIVE_CPU "other"
#endif

/* A root that the writer cannot find from the generations and the stable pointer table. For
 * HSD_ROOT_THREAD_LIST and HSD_ROOT_WEAK_LIST it is a guess at the first item of such a list. A
 * guess or a register that does not decode is dropped silently; any other root is counted. */
typedef struct {
    uint64_t pointer, detail;
    hsd_root_kind kind;
} hsd_extra_root;

/* What is known of an OS thread that may have been running Haskell code. 0 stands for unknown. */
typedef struct {
    uint64_t haskell_stack_pointer, c_stack_pointer;
    uint64_t registers[24]; /* those that may hold a pointer to a closure */
} hsd_os_thread;

typedef struct {
    const hsd_layout *layout;
    hsd_release release_of_ghc;
    uint64_t page_bytes; /* of the kernel that ran it; needed only with `resident` */

    /* The heap: whole megablocks, all readable at `heap`. Unused ones may be zeroes. If `heap` is
     * NULL there is no copy: it is read a block at a time, through `read`. */
    uint64_t heap_start, heap_end;
    const uint8_t *heap;
    const uint8_t *committed; /* a byte per megablock, 0 for "do not read"; NULL to read all */
    const uint8_t *resident;  /* a byte of HSD_PAGE_ bits for each block; NULL if unknown */

    const hsd_mapping *mappings; /* by ascending address */
    size_t mapping_count;

    void *context;
    /* Copies memory: code, static data, the runtime's tables, the heap. False if any of it is not
     * there. It is called for every info table and static closure, so it must be cheap. */
    bool (*read)(void *context, uint64_t address, void *out, size_t size);
    /* Optional, for malloc's chunks. As `read`, for up to a page that is not worth keeping. */
    bool (*read_c_memory)(void *context, uint64_t address, void *out, size_t size);
    /* Optional. As `resident`, for whole blocks of one mapping. False if it is not known. */
    bool (*find_resident)(void *context, uint64_t start, uint64_t end, uint8_t *out);
    /* Optional. A descriptor for the mapping's file, which the writer closes, or -1. */
    int (*open_file)(void *context, const hsd_mapping *mapping);
    /* Optional. The writer will not read these whole blocks of the heap again. */
    void (*release)(void *context, uint64_t address, uint64_t size);
    /* Optional, and as in hsd_capture_options. */
    void (*progress)(void *context, const char *task, uint64_t done, uint64_t total);
    void *progress_context;
    /* The writer gives up when the machine or its cgroup has less room than this. */
    uint64_t least_headroom_bytes;
    unsigned threads; /* that encode; 0 to let the writer choose */
    bool spares_disk; /* it also gives up before the file system is full */
    /* Not 0 if the program stays paused while the file is written, as it does when memory is short.
     * The writer then keeps the file out of memory, and adds the fact "pause_ns". */
    uint64_t paused_since_ns; /* on the steady clock */

    uint64_t first_generation; /* address of g0; the others are found through `to` */
    uint64_t stable_table, stable_count;
    const hsd_extra_root *extra_roots;
    size_t extra_root_count;
    bool may_keep_cafs;        /* search writable data for the CAFs that the runtime keeps */
    bool may_hide_weaks;       /* search it for the nonmoving collector's list of weak pointers */
    bool may_hide_threads;     /* and for its lists of threads, which exist while it marks */
    bool may_queue_finalizers; /* and for the weak pointers that a collection has just found dead */
    bool mid_collection;       /* stopped inside a copying GC: follow forwarding pointers */
    bool all_blocks;           /* keep the dead words of used blocks too */

    /* For a stop in Haskell code. */
    const hsd_os_thread *os_threads;
    size_t os_thread_count;
    uint64_t cap_current_thread; /* the offset of rCurrentTSO in a capability */

    const hsd_buffer *facts; /* about the process; SPEC.md lists the names */
} hsd_subject;

/* The HSD_MAPPING_ bits at an address; 0 if nothing is mapped there. */
uint32_t hsd_subject_flags_at(const hsd_subject *subject, uint64_t address);
/* Copies a C string, cut to fit, and returns `out`. One that cannot be read is empty. */
char *hsd_subject_read_text(const hsd_subject *subject, uint64_t address, char *out, size_t room);
/* Whether a mapping is a file's own variables. */
bool hsd_is_file_data(const hsd_mapping *mapping);

#endif
