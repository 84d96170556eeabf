/* Single objects by id or address, through a small cache of decoded chunks. For work on all
 * objects, scan.h is many times faster. */
#ifndef HSD_DUMP_OBJECT_H
#define HSD_DUMP_OBJECT_H

#include "libdump/dump/opened_dump.h"

typedef struct {
    hsd_id id;
    uint64_t address, size_words;
    uint32_t shape, zone;
} hsd_object;

/* For work that reads many objects in no good order: the cache may then grow, as far as it is found
 * too small, to a quarter of the memory limit. */
void hsd_dump_allow_random_reads(hsd_dump *dump);
/* For work that reads mostly by id: the cache starts anew, and is smaller. */
void hsd_dump_expect_sorted_reads(hsd_dump *dump);
/* Frees their memory, and undoes both of those. */
void hsd_dump_drop_cached_chunks(hsd_dump *dump);

/* Cheap: it decodes only a chunk's list of objects. */
hsd_status hsd_object_get(hsd_dump *dump, hsd_id id, hsd_error *err, hsd_object *out);
/* The object that an address, tagged or not, lies in. HSD_E_NOT_FOUND if there is none. */
hsd_status hsd_object_find(hsd_dump *dump, uint64_t address, hsd_error *err, hsd_object *out);

void hsd_object_blame(const hsd_dump *dump, const hsd_object *object, hsd_error *err,
                      const char *what);
/* Fails with HSD_E_CORRUPT, the object's section and offset, and "the object at ADDRESS what". */
#define hsd_object_fail(dump, object, err, what) \
    (hsd_object_blame((dump), (object), (err), (what)), HSD_E_CORRUPT)

/* Copies count words from word `first` on, and their classes (hsd_word_class; may be NULL). */
hsd_status hsd_object_read(hsd_dump *dump, const hsd_object *object, uint64_t first, uint64_t count,
                           hsd_error *err, uint64_t *words, uint8_t *classes);

/* A whole object. All zeroes is an empty one, and loading reuses its storage. */
typedef struct {
    hsd_object object;
    const hsd_info *info;
    const uint64_t *words;
    const uint8_t *classes;
    hsd_buffer store;
} hsd_loaded_object;

/* Also checks that its size is what its info table and words say, so that its fixed fields exist.
 * It takes 9 bytes for each word: read large arrays in parts. */
hsd_status hsd_object_load(hsd_dump *dump, hsd_id id, hsd_error *err, hsd_loaded_object *out);
void hsd_loaded_object_free(hsd_loaded_object *loaded);

/* Lets ghc/closure.h walk a dump's objects. A caller's own state may follow it in a struct. */
typedef struct {
    hsd_dump *dump;
    hsd_loaded_object function;
    hsd_error failure; /* status is not HSD_OK if a function could not be read */
} hsd_dump_walk;

/* span's context is `walk`. Free walk->function afterwards. */
hsd_walker hsd_dump_walker(hsd_dump_walk *walk,
                           void (*span)(void *, hsd_word_class, const uint64_t *, uint64_t));

/* Dead words, from a dump taken with all blocks. Live and free words read as 0.
 * HSD_E_NOT_FOUND if the dump has none for the address. The words must lie in one megablock. */
hsd_status hsd_dump_read_dead_words(hsd_dump *dump, uint64_t address, uint64_t count,
                                    hsd_error *err, uint64_t *words);

#endif
