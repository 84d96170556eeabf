#include "libdump/dump/object.h"

#include "libdump/linux/headroom.h"

#include <assert.h>
#include <inttypes.h>

enum { USUAL_CACHED_CHUNKS = 24, DECODED_CHUNK_BYTES = 6 << 20 };

typedef struct {
    unsigned parts;
    uint64_t last_use; /* 0 if it is not decoded */
    bool was_dropped;
    hsd_chunk chunk;
} cache_entry;

typedef struct {
    hsd_decoder *decoder;
    uint64_t clock;
    /* Each chunk that is wanted again after it was dropped makes room for one more, up to `most`.
     */
    size_t used, room, most;
    size_t count;
    cache_entry entries[]; /* by chunk */
} chunk_cache;

static void release_cache(void *value)
{
    chunk_cache *cache = value;
    for (size_t i = 0; i < cache->count; i++)
        hsd_chunk_free(&cache->entries[i].chunk);
    hsd_decoder_free(cache->decoder);
    free(cache);
}

static chunk_cache *cache_of(hsd_dump *dump)
{
    size_t count = hsd_dump_chunk_count(dump);
    chunk_cache *cache =
        hsd_dump_attachment(dump, sizeof *cache + count * sizeof(cache_entry), release_cache);
    if (!cache || cache->decoder)
        return cache;
    cache->count = count;
    cache->room = USUAL_CACHED_CHUNKS;
    return (cache->decoder = hsd_decoder_new(&dump->container, &dump->schema)) ? cache : NULL;
}

void hsd_dump_allow_random_reads(hsd_dump *dump)
{
    chunk_cache *cache = cache_of(dump);
    uint64_t asked = dump->options.max_memory_bytes;
    if (cache)
        cache->most = (asked ? asked : hsd_memory_headroom(0)) / 4 / DECODED_CHUNK_BYTES;
}

void hsd_dump_drop_cached_chunks(hsd_dump *dump)
{
    hsd_dump_detach(dump, release_cache);
}

void hsd_dump_expect_sorted_reads(hsd_dump *dump)
{
    hsd_dump_drop_cached_chunks(dump);
    chunk_cache *cache = cache_of(dump);
    if (cache)
        cache->room = USUAL_CACHED_CHUNKS / 2;
}

/* The entry may take over the storage of the one that has gone unused longest. */
static void make_room(chunk_cache *cache, cache_entry *entry)
{
    cache_entry *oldest = NULL;
    cache->room += entry->was_dropped && cache->room < cache->most;
    for (cache_entry *other = cache->entries;
         cache->used == cache->room && other < cache->entries + cache->count; other++)
        if (other->last_use && (!oldest || other->last_use < oldest->last_use))
            oldest = other;
    cache->used += !oldest;
    if (!oldest)
        return;
    entry->chunk = oldest->chunk;
    *oldest = (cache_entry){.was_dropped = true};
}

/* The chunk is valid until the next call. */
static hsd_status cached_chunk(hsd_dump *dump, size_t index, unsigned parts, hsd_error *err,
                               const hsd_chunk **out)
{
    chunk_cache *cache = cache_of(dump);
    if (!cache)
        return hsd_fail_memory(err);
    cache_entry *entry = &cache->entries[index];
    if (!entry->last_use)
        make_room(cache, entry);
    bool has_objects = entry->last_use && entry->chunk.fragment_count;
    entry->last_use = ++cache->clock;
    *out = &entry->chunk;
    if (has_objects && !(parts & ~entry->parts))
        return HSD_OK;
    entry->parts = parts;
    return hsd_dump_blame(
        dump,
        (has_objects ? hsd_decode_parts : hsd_decode_chunk)(
            cache->decoder, hsd_dump_chunk(dump, index), parts, err, &entry->chunk),
        err);
}

/* The last chunk in [low, high) whose key is at most `value`, or `high` if there is none. */
static size_t find_chunk(const hsd_dump *dump, size_t low, size_t high, int key, uint64_t value)
{
    size_t found = high;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (hsd_dump_chunk(dump, middle)->objects->header.keys[key] <= value) {
            found = middle;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
}

static hsd_object object_of(const hsd_chunk *chunk, size_t index)
{
    const hsd_fragment *fragment = &chunk->fragments[index];
    return (hsd_object){chunk->first_id + index, fragment->address, fragment->size_words,
                        fragment->shape, fragment->zone};
}

hsd_status hsd_object_get(hsd_dump *dump, hsd_id id, hsd_error *err, hsd_object *out)
{
    const hsd_chunk *chunk;
    if (id >= dump->stored_objects)
        return hsd_fail(err, HSD_E_NOT_FOUND, "%s: object %" PRIu64 " is not in the file",
                        dump->name, id);
    size_t index = find_chunk(dump, 0, hsd_dump_chunk_count(dump), HSD_CHUNK_KEY_FIRST_ID, id);
    HSD_TRY(cached_chunk(dump, index, 0, err, &chunk));
    assert(id - chunk->first_id < chunk->fragment_count); /* opening checked the chunks' ids */
    *out = object_of(chunk, id - chunk->first_id);
    return HSD_OK;
}

static hsd_status find_among(hsd_dump *dump, size_t first, size_t end, uint64_t address,
                             hsd_error *err, hsd_object *out)
{
    const hsd_chunk *chunk;
    size_t index = find_chunk(dump, first, end, HSD_CHUNK_KEY_ADDRESS, address), low = 0;
    if (index == end)
        return HSD_E_NOT_FOUND;
    HSD_TRY(cached_chunk(dump, index, 0, err, &chunk));
    for (size_t high = chunk->fragment_count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(chunk->fragments[middle].address <= address ? &low : &high) = middle;
    }
    *out = object_of(chunk, low);
    return (address - out->address) / HSD_WORD_BYTES < out->size_words ? HSD_OK : HSD_E_NOT_FOUND;
}

hsd_status hsd_object_find(hsd_dump *dump, uint64_t address, hsd_error *err, hsd_object *out)
{
    hsd_status status =
        find_among(dump, dump->first_heap_chunk, hsd_dump_chunk_count(dump), address, err, out);
    if (status == HSD_E_NOT_FOUND)
        status = find_among(dump, 0, dump->first_heap_chunk, address, err, out);
    if (status == HSD_E_NOT_FOUND)
        return hsd_fail(err, HSD_E_NOT_FOUND, "%s: no live object at 0x%" PRIx64, dump->name,
                        address);
    return status;
}

void hsd_object_blame(const hsd_dump *dump, const hsd_object *object, hsd_error *err,
                      const char *what)
{
    size_t index =
        find_chunk(dump, 0, hsd_dump_chunk_count(dump), HSD_CHUNK_KEY_FIRST_ID, object->id);
    hsd_section_blame(hsd_dump_chunk(dump, index)->objects, err, "the object at 0x%" PRIx64 " %s",
                      object->address, what);
    hsd_dump_blame(dump, HSD_E_CORRUPT, err);
}

/* The chunk that holds a word of an object: the one it starts in, or one that continues it. */
static size_t chunk_of_word(const hsd_dump *dump, const hsd_object *object, uint64_t word)
{
    size_t count = hsd_dump_chunk_count(dump);
    size_t index = find_chunk(dump, 0, count, HSD_CHUNK_KEY_FIRST_ID, object->id);
    size_t last = find_chunk(dump, index, count, HSD_CHUNK_KEY_FIRST_ID, object->id + 1);
    if (last + 1 > dump->first_heap_chunk && index < dump->first_heap_chunk)
        last = dump->first_heap_chunk - 1;
    size_t later = find_chunk(dump, index + 1, last + 1, HSD_CHUNK_KEY_ADDRESS,
                              object->address + word * HSD_WORD_BYTES);
    return later <= last ? later : index;
}

hsd_status hsd_object_read(hsd_dump *dump, const hsd_object *object, uint64_t first, uint64_t count,
                           hsd_error *err, uint64_t *words, uint8_t *classes)
{
    if (first > object->size_words || count > object->size_words - first)
        return hsd_object_fail(dump, object, err, "is too small for its type");
    for (uint64_t done = 0, step; done < count; done += step) {
        const hsd_chunk *chunk;
        HSD_TRY(cached_chunk(dump, chunk_of_word(dump, object, first + done), HSD_PART_ALL, err,
                             &chunk));
        uint64_t index = object->id - chunk->first_id;
        uint64_t skipped = first + done - (index == 0 ? chunk->lead_offset : 0);
        if (index >= chunk->fragment_count || skipped >= chunk->fragments[index].word_count)
            return hsd_object_fail(dump, object, err, "is not all there");
        const hsd_fragment *fragment = &chunk->fragments[index];
        step = fragment->word_count - skipped < count - done ? fragment->word_count - skipped
                                                             : count - done;
        memcpy(words + done, chunk->words + fragment->first_word + skipped, step * sizeof *words);
        if (classes)
            memcpy(classes + done, chunk->classes + fragment->first_word + skipped, step);
    }
    return HSD_OK;
}

hsd_status hsd_object_load(hsd_dump *dump, hsd_id id, hsd_error *err, hsd_loaded_object *out)
{
    uint64_t last_word;
    HSD_TRY(hsd_object_get(dump, id, err, &out->object));
    uint64_t size = out->object.size_words;
    /* A size is believed only if the chunks that it needs are there. */
    if (size / HSD_CHUNK_MAX_WORDS >= hsd_dump_chunk_count(dump))
        return hsd_object_fail(dump, &out->object, err, "is not all there");
    if (size > HSD_CHUNK_MAX_WORDS)
        HSD_TRY(hsd_object_read(dump, &out->object, size - 1, 1, err, &last_word, NULL));
    if (!hsd_buffer_reserve(&out->store, size * (sizeof *out->words + sizeof *out->classes)))
        return hsd_fail_memory(err);
    uint64_t *words = HSD_ITEMS(&out->store, uint64_t);
    uint8_t *classes = (uint8_t *)(words + size);
    HSD_TRY(hsd_object_read(dump, &out->object, 0, size, err, words, classes));
    out->words = words;
    out->classes = classes;
    out->info = hsd_dump_info(dump, out->object.shape);
    if (hsd_closure_words(&dump->layout, &out->info->table, words, size) != size)
        return hsd_object_fail(dump, &out->object, err, "has the wrong size for its type");
    return HSD_OK;
}

void hsd_loaded_object_free(hsd_loaded_object *loaded)
{
    hsd_buffer_free(&loaded->store);
}

static const hsd_info_table *frame_table(void *context, uint64_t word)
{
    const hsd_dump *dump = ((hsd_dump_walk *)context)->dump;
    return word < hsd_dump_info_count(dump) ? &hsd_dump_info(dump, word)->table : NULL;
}

static bool arguments(void *context, uint64_t reference, hsd_bitmap *out)
{
    hsd_dump_walk *walk = context;
    hsd_id id = hsd_reference_id(reference);
    hsd_object function;
    if (id >= walk->dump->stored_objects ||
        hsd_object_get(walk->dump, id, &walk->failure, &function) != HSD_OK)
        return false;
    const hsd_info_table *table = &hsd_dump_info(walk->dump, function.shape)->table;
    *out = table->bitmap;
    if (table->type != HSD_TYPE_BCO)
        return hsd_type_is_function(table->type);
    return hsd_object_load(walk->dump, id, &walk->failure, &walk->function) == HSD_OK &&
           hsd_bco_bitmap(&walk->dump->layout, walk->function.words, function.size_words, out);
}

hsd_walker hsd_dump_walker(hsd_dump_walk *walk,
                           void (*span)(void *, hsd_word_class, const uint64_t *, uint64_t))
{
    return (hsd_walker){&walk->dump->layout, walk, frame_table, arguments, span};
}

hsd_status hsd_dump_read_dead_words(hsd_dump *dump, uint64_t address, uint64_t count,
                                    hsd_error *err, uint64_t *words)
{
    uint64_t offset = address % HSD_MEGABLOCK_BYTES;
    const hsd_section *section = NULL;
    do
        section = hsd_container_next(&dump->container, HSD_SECTION_DEAD_WORDS, section);
    while (section && section->header.keys[0] != address - offset);
    if (!section || count > (HSD_MEGABLOCK_BYTES - offset) / HSD_WORD_BYTES)
        return hsd_fail(err, HSD_E_NOT_FOUND, "%s: no dead words at 0x%" PRIx64, dump->name,
                        address);
    HSD_SCOPED(hsd_buffer_free) hsd_buffer image = {0};
    if (section->header.raw_bytes != HSD_MEGABLOCK_BYTES)
        return hsd_dump_blame(
            dump, hsd_section_fail(section, err, "it is not the size of a megablock"), err);
    HSD_TRY(hsd_dump_blame(
        dump, hsd_section_read(&dump->container, section, &dump->reader, err, &image), err));
    memcpy(words, image.data + offset, count * HSD_WORD_BYTES);
    return HSD_OK;
}
