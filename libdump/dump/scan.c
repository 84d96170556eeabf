#include "libdump/dump/scan.h"

#include <pthread.h>

typedef struct {
    pthread_t thread;
    bool started;
    unsigned index;
    void (*run)(void *, unsigned);
    void *context;
} worker_thread;

static void *run_worker(void *argument)
{
    const worker_thread *worker = argument;
    worker->run(worker->context, worker->index);
    return NULL;
}

void hsd_run_workers(unsigned count, void (*run)(void *, unsigned), void *context)
{
    HSD_SCOPED_FREE worker_thread *workers = count > 1 ? calloc(count, sizeof *workers) : NULL;
    for (unsigned i = 1; workers && i < count; i++) {
        workers[i] = (worker_thread){.index = i, .run = run, .context = context};
        workers[i].started = pthread_create(&workers[i].thread, NULL, run_worker, &workers[i]) == 0;
    }
    for (unsigned i = 0; i < count; i++)
        if (workers && workers[i].started)
            pthread_join(workers[i].thread, NULL);
        else
            run(context, i);
}

/* A chunk's two ends. */
typedef struct {
    hsd_fragment first, last;
    uint64_t lead_offset, last_done_words;
} chunk_ends;

static chunk_ends ends_of(const hsd_chunk *chunk)
{
    const hsd_fragment *last = &chunk->fragments[chunk->fragment_count - 1];
    return (chunk_ends){chunk->fragments[0], *last, chunk->lead_offset,
                        last->word_count + (last == chunk->fragments ? chunk->lead_offset : 0)};
}

static bool goes_on(const chunk_ends *before, const chunk_ends *after, bool starts_heap)
{
    if (before->last_done_words == before->last.size_words)
        return after->lead_offset == 0 &&
               (starts_heap || after->first.address > before->last.address);
    return after->lead_offset == before->last_done_words &&
           after->first.address == before->last.address &&
           after->first.size_words == before->last.size_words &&
           after->first.shape == before->last.shape;
}

/* A chunk's last object may claim any size. Only the next chunks can bear it out. */
static hsd_status check_continuity(const hsd_dump *dump, const chunk_ends *ends, hsd_error *err)
{
    size_t count = hsd_dump_chunk_count(dump);
    const chunk_ends *before = &(chunk_ends){0};
    for (size_t i = 0; i < count; before = &ends[i++])
        if (!goes_on(before, &ends[i], i == dump->first_heap_chunk))
            return hsd_section_fail(hsd_dump_chunk(dump, i)->objects, err,
                                    "it does not go on where the last chunk ended");
    if (before->last_done_words != before->last.size_words && !dump->container.cut)
        return hsd_section_fail(hsd_dump_chunk(dump, count - 1)->objects, err,
                                "its last object is not all there");
    return HSD_OK;
}

typedef struct {
    const hsd_dump *dump;
    const hsd_scan *scan;
    chunk_ends *ends;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t advanced;
    size_t taken, finished;
    size_t end; /* the earliest chunk that failed, or the number of chunks */
    hsd_error failure;
} scan_state;

static bool take_chunk(scan_state *state, size_t *index)
{
    pthread_mutex_lock(&state->lock);
    *index = state->taken++;
    bool exists = *index < state->end;
    pthread_mutex_unlock(&state->lock);
    return exists;
}

/* False if an earlier chunk failed. */
static bool await_turn(scan_state *state, size_t index)
{
    pthread_mutex_lock(&state->lock);
    while (state->finished < index && index < state->end)
        pthread_cond_wait(&state->advanced, &state->lock);
    bool wanted = index < state->end;
    pthread_mutex_unlock(&state->lock);
    return wanted;
}

static void finish_chunk(scan_state *state, size_t index, const hsd_error *failure)
{
    pthread_mutex_lock(&state->lock);
    if (failure && index < state->end) {
        state->end = index;
        state->failure = *failure;
    }
    if (!failure)
        hsd_dump_progress(state->dump, state->scan->task, state->finished++,
                          hsd_dump_chunk_count(state->dump));
    pthread_cond_broadcast(&state->advanced);
    pthread_mutex_unlock(&state->lock);
}

static void scan_chunks(void *context, unsigned worker)
{
    scan_state *state = context;
    const hsd_scan *scan = state->scan;
    hsd_decoder *decoder = hsd_decoder_new(&state->dump->container, &state->dump->schema);
    HSD_SCOPED(hsd_chunk_free) hsd_chunk chunk = {0};
    for (size_t index; take_chunk(state, &index);) {
        hsd_error err;
        const hsd_chunk_sections *sections = hsd_dump_chunk(state->dump, index);
        hsd_status status =
            decoder ? hsd_decode_chunk(decoder, sections, 0, &err, &chunk) : hsd_fail_memory(&err);
        if (status == HSD_OK && (!scan->needs_parts || scan->needs_parts(scan->context, &chunk)))
            status = hsd_decode_parts(decoder, sections, scan->parts, &err, &chunk);
        if (status == HSD_OK)
            state->ends[index] = ends_of(&chunk);
        if (status == HSD_OK && scan->prepare)
            status = scan->prepare(scan->context, worker, index, &chunk, &err);
        if (status == HSD_OK && scan->in_order && !await_turn(state, index))
            break;
        if (status == HSD_OK)
            status = scan->visit(scan->context, worker, index, &chunk, &err);
        finish_chunk(state, index, status == HSD_OK ? NULL : &err);
    }
    hsd_decoder_free(decoder);
}

hsd_status hsd_dump_scan(const hsd_dump *dump, const hsd_scan *scan, hsd_error *err)
{
    size_t count = hsd_dump_chunk_count(dump);
    scan_state state = {.dump = dump,
                        .scan = scan,
                        .ends = calloc(count + 1, sizeof *state.ends),
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .advanced = PTHREAD_COND_INITIALIZER,
                        .end = count};
    if (!state.ends)
        return hsd_fail_memory(err);
    hsd_run_workers(count < dump->options.threads ? (unsigned)count : dump->options.threads,
                    scan_chunks, &state);
    hsd_dump_progress(dump, scan->task, count, count);
    if (state.end != count)
        *err = state.failure;
    hsd_status status = state.end == count ? check_continuity(dump, state.ends, err) : err->status;
    free(state.ends);
    return hsd_dump_blame(dump, status, err);
}
