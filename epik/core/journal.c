/* Journal files. Each starts with a head and a buffer that are memory-mapped, so that records outlive a crash. The
 * buffer's disk space is preallocated in growing steps; a full buffer is spilled, that is, appended to the file's
 * body. */
#include "common/experiment.h"
#include "epik/compiler/throttle.h"
#include "epik/core/core.h"
#include "journal/decode.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    FIRST_PREALLOCATION = 1 << 16, /* small, as a program may start thousands of threads */
    HEADROOM = 512,                /* for a record of the most fields, with the records that move the time on */
    MOST_LISTED = 4096,
};

_Static_assert(offsetof(struct epk_thread, spills) == offsetof(struct journal_thread, spills), "the format says where");
_Static_assert(offsetof(struct epk_thread, blocking_slot) == offsetof(struct journal_thread, blocking_slot), "as well");
_Static_assert(sizeof(struct rank_page) <= JOURNAL_BUFFER_OFFSET, "what a rank shares lies in the head page");
_Static_assert(sizeof(struct thread) <= JOURNAL_BUFFER_OFFSET, "the thread lies in the head page");

bool (*epk_fold)(struct epk_thread *thread, const unsigned char *records, size_t size);

static struct journal_head *definitions;
static char definitions_name[32];
static size_t definitions_preallocated, inherited_size;
static unsigned char inherited[FIRST_PREALLOCATION];
static atomic_flag defining = ATOMIC_FLAG_INIT;
/* A further file of definitions, named as a worker's is, whose buffer epk_collect empties. */
static struct journal_head *_Atomic inbox;
static char inbox_name[32];
static size_t inbox_preallocated;
static atomic_flag posting = ATOMIC_FLAG_INIT;
/* The threads by number, for a forked child. It cannot use their linked list, which lies in the journals that its
 * parent goes on changing. */
static struct thread *_Atomic listed[MOST_LISTED];

/* A store to a mapped page without disk space behind it would raise SIGBUS, so pages are written first, each
 * to its end. */
static bool preallocate(int file, size_t from, size_t to)
{
    static char zeros[FIRST_PREALLOCATION];
    size_t page_size = (size_t)getpagesize(), page_end = (to + page_size - 1) / page_size * page_size;
    to = page_end < JOURNAL_BODY_OFFSET ? page_end : JOURNAL_BODY_OFFSET;
    for (size_t at = from; at < to; at += sizeof zeros)
        if (!system_write_at(file, zeros, to - at < sizeof zeros ? to - at : sizeof zeros, at))
            return false;
    return true;
}

/* A process's first two journals are made whatever the limits say: they are small, and tell what became of the rank. */
static void *create(const char *name, bool is_essential)
{
    int file = experiment_open(name, O_RDWR | O_CREAT | O_EXCL);
    if (file < 0)
        return NULL;
    /* The mapping keeps the lock alive without a descriptor. It shows that the process lives, and on NFS only its
     * release writes the mapped pages back. A file system without locks shows no run as live. */
    fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET});
    bool ok = (is_essential || space_take(file, FIRST_PREALLOCATION)) &&
              preallocate(file, 0, JOURNAL_BUFFER_OFFSET + FIRST_PREALLOCATION);
    struct journal_head *head =
        ok ? mmap(NULL, JOURNAL_BODY_OFFSET, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
    system_close(file);
    if (head == MAP_FAILED)
        return NULL;
    head->version = JOURNAL_VERSION;
    head->cursor = head->buffer = (unsigned char *)head + JOURNAL_BUFFER_OFFSET;
    head->first_ticks = epk_now();
    return head;
}

static void mark_valid(struct journal_head *head)
{
    atomic_thread_fence(memory_order_release); /* a reader on another core must not find it before the head */
    memcpy(head->magic, JOURNAL_MAGIC, sizeof head->magic);
}

struct thread *journal_create(uint32_t number)
{
    char name[16];
    snprintf(name, sizeof name, "%u", number);
    if (epk_is_worker)
        epk_define(JOURNAL_WORKER_THREAD, EPK_FIELDS(number), NULL, 0);
    struct thread *thread = create(name, !number);
    if (!thread)
        return NULL;
    thread->preallocated = FIRST_PREALLOCATION;
    thread->public.number = number;
    thread->public.time = thread->public.head.first_ticks;
    thread->public.end = thread->public.head.buffer + BATCH;
    mark_valid(&thread->public.head);
    __atomic_fetch_add(&rank_page->process.threads, 1, __ATOMIC_RELEASE);
    if (number < MOST_LISTED)
        listed[number] = thread;
    return thread;
}

/* A worker's add to those that it has inherited itself, whereas a rank's journal begins with these. */
bool journal_inherit_definitions(void)
{
    inherited_size *= epk_is_worker;
    size_t size = journal_buffered(definitions);
    if (definitions->spilled || inherited_size + size + 2 * (size_t)HEADROOM >= sizeof inherited)
        return false;
    struct journal_step step;
    struct journal_record record;
    for (const unsigned char *next = definitions->buffer, *start = next;
         journal_next(&next, definitions->buffer + size, &step, &record) == JOURNAL_GENERAL; start = next)
        if (record.type != JOURNAL_WORKER_THREAD && record.type != JOURNAL_WORKER_END)
            inherited_size =
                (size_t)((unsigned char *)mempcpy(inherited + inherited_size, start, (size_t)(next - start)) -
                         inherited);
    return true;
}

struct journal_process *journal_create_process(void)
{
    snprintf(definitions_name, sizeof definitions_name, EXPERIMENT_PROCESS_FILE);
    if (epk_is_worker)
        snprintf(definitions_name, sizeof definitions_name, EXPERIMENT_WORKER_FILE "%u", ++rank_page->state.workers);
    struct journal_process *process = create(definitions_name, !epk_is_worker);
    if (!process)
        return NULL;
    struct journal_head head = process->head;
    *process = *epk_process();
    process->head = head;
    if (!epk_is_worker)
        process->head.cursor = mempcpy(head.buffer, inherited, inherited_size);
    mark_valid(&process->head);
    definitions = &process->head;
    definitions_preallocated = FIRST_PREALLOCATION;
    if (epk_is_worker)
        __atomic_fetch_add(&rank_page->process.workers, 1, __ATOMIC_RELEASE);
    return process;
}

/* Opened anew, so that the rank's lock still ends with the rank. */
struct rank_page *journal_map_rank(void)
{
    int file = experiment_open(EXPERIMENT_PROCESS_FILE, O_RDWR);
    if (file < 0)
        return NULL;
    void *page = mmap(NULL, JOURNAL_BUFFER_OFFSET, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    system_close(file);
    return page == MAP_FAILED ? NULL : page;
}

/* In this order, a spill on another thread can only make it too small. */
uint64_t journal_length(const struct thread *thread)
{
    const struct journal_head *head = &thread->public.head;
    uint64_t spilled = __atomic_load_n(&head->spilled, __ATOMIC_ACQUIRE);
    return (spilled == JOURNAL_THINNED ? 0 : spilled) +
           (uint64_t)(__atomic_load_n(&head->cursor, __ATOMIC_ACQUIRE) - head->buffer);
}

void journal_close(struct thread *thread)
{
    if (thread->public.number < MOST_LISTED)
        listed[thread->public.number] = NULL;
    munmap(thread, JOURNAL_BODY_OFFSET);
}

static void detach(void *head)
{
    void *copy = epk_allocate(JOURNAL_BODY_OFFSET);
    if (copy)
        mremap(memcpy(copy, head, JOURNAL_BUFFER_OFFSET), JOURNAL_BODY_OFFSET, JOURNAL_BODY_OFFSET,
               MREMAP_MAYMOVE | MREMAP_FIXED, head);
}

/* A mapping left in the child would keep the file's lock. */
void journal_detach_threads(void)
{
    for (size_t number = 0; number < MOST_LISTED; number++)
        if (listed[number])
            detach(atomic_exchange(&listed[number], NULL));
    if (epk_self && epk_self->head.buffer && epk_self->number >= MOST_LISTED)
        detach(epk_self);
    if (inbox)
        detach(atomic_exchange(&inbox, NULL));
}

static void empty(struct journal_head *head, size_t spilled)
{
    __atomic_store_n(&head->cursor, head->buffer, __ATOMIC_RELEASE);
    __atomic_store_n(&head->spilled, head->spilled + spilled, __ATOMIC_RELEASE);
    atomic_thread_fence(memory_order_release); /* a reader must not find new records under the old head */
}

/* Preallocates more of the buffer, or spills once it has its full size. `thread` is NULL for the process's journal. */
static bool enlarge(const char *name, struct journal_head *head, size_t *preallocated, size_t wanted,
                    struct epk_thread *thread)
{
    int file = experiment_open(name, O_RDWR);
    bool ok = file >= 0;
    size_t used;
    while (ok && (used = (size_t)(head->cursor - head->buffer)) + wanted + 2 * (size_t)HEADROOM > *preallocated) {
        if (*preallocated < JOURNAL_BUFFER_SIZE) {
            ok = space_take(file, 3 * *preallocated) &&
                 preallocate(file, JOURNAL_BUFFER_OFFSET + *preallocated, JOURNAL_BUFFER_OFFSET + 4 * *preallocated);
            *preallocated *= ok ? 4 : 1;
        } else if (thread && epk_fold) {
            errno = ENOMEM;
            if ((ok = epk_fold(thread, head->buffer, used)))
                empty(head, 0);
        } else if (thread && thinning_is_due(private_part(thread), used)) {
            if ((ok = thinning_take(private_part(thread), file)))
                empty(head, 0);
        } else if ((ok = space_take(file, used) &&
                         system_write_at(file, head->buffer, used, JOURNAL_BODY_OFFSET + head->spilled))) {
            empty(head, used);
        }
    }
    if (file >= 0)
        system_close(file);
    if (!ok)
        process_stop(errno);
    return ok;
}

static unsigned char *preallocated_end(const struct thread *thread)
{
    return thread->public.head.buffer + thread->preallocated - HEADROOM;
}

static void set_end(struct thread *thread, size_t blob_size)
{
    unsigned char *batch_end = thread->public.head.cursor + blob_size + BATCH;
    thread->public.end = batch_end < preallocated_end(thread) ? batch_end : preallocated_end(thread);
    thread_open_fast_path(&thread->public);
}

/* Makes room for `wanted` bytes, of which the next record needs `blob_size`, and records the time that this took. */
static bool spill(struct thread *own, size_t wanted, size_t blob_size)
{
    struct epk_thread *thread = &own->public;
    uint64_t start = epk_now();
    char name[16];
    snprintf(name, sizeof name, "%u", thread->number);
    jump_guard_begin();
    own->is_spilling = true;
    bool ok = enlarge(name, &thread->head, &own->preallocated, wanted, thread);
    own->is_spilling = false;
    if (ok) {
        throttle_skip_to_cursor(own);
        thread->spills++;
        set_end(own, blob_size);
    }
    jump_guard_end();
    if (!ok)
        return false;
    clock_sample_usage();

    uint64_t before = start > thread->time ? start - thread->time : 0, took = epk_now() - start;
    unsigned char *cursor = journal_put_fields(thread->head.cursor, JOURNAL_ADVANCE, EPK_FIELDS(before), false);
    epk_commit(thread, journal_put_fields(cursor, JOURNAL_SPILL, EPK_FIELDS(took), false));
    thread->time += before + took;
    budget_spend(own, took);
    return true;
}

static void end_batch(struct thread *thread)
{
    throttle_scan(thread);
    budget_note_batch(thread);
    thread->public.fast_cursor = NULL;
}

bool epk_make_room(struct epk_thread *thread, size_t blob_size)
{
    KEEP_ERRNO;
    if (!epk_recording)
        return false;
    struct thread *own = private_part(thread);
    end_batch(own);
    if (thread->head.cursor + blob_size + HEADROOM >= preallocated_end(own))
        return spill(own, blob_size, blob_size);
    set_end(own, blob_size);
    return true;
}

static size_t bytes_used(const struct thread *thread)
{
    return (size_t)(thread->public.head.cursor - thread->public.head.buffer);
}

/* The margin is more than a batch, as a fast-path sequence checks only once for each. */
bool journal_is_nearly_full(const struct thread *thread)
{
    return bytes_used(thread) + BATCH + BATCH / 4 > thread->preallocated;
}

void journal_spill_early(struct thread *thread)
{
    KEEP_ERRNO;
    if (!epk_recording || bytes_used(thread) < thread->preallocated / 4)
        return;
    end_batch(thread);
    spill(thread, thread->preallocated - bytes_used(thread), 0);
}

/* Returns where the blob went. */
static unsigned char *append(struct journal_head *head, unsigned type, unsigned count, const uint64_t *fields,
                             const void *blob, size_t size)
{
    unsigned char *copy = journal_put_number(journal_put_fields(head->cursor, type, count, fields, true), size);
    if (size)
        memcpy(copy, blob, size);
    __atomic_store_n(&head->cursor, copy + size, __ATOMIC_RELEASE);
    return copy;
}

void *epk_record_blob(struct epk_thread *thread, unsigned type, unsigned count, const uint64_t *fields,
                      const void *blob, size_t size)
{
    bool was_busy = epk_set_busy(thread, true);
    void *copy = NULL;
    if (size > JOURNAL_MAX_BLOB)
        process_stop(EMSGSIZE);
    else if (thread->head.cursor + size < thread->end || epk_make_room(thread, size))
        copy = append(&thread->head, type, count, fields, blob, size);
    epk_set_busy(thread, was_busy);
    return copy;
}

void epk_define(unsigned type, unsigned count, const uint64_t *fields, const void *blob, size_t size)
{
    KEEP_ERRNO;
    if (!epk_recording)
        return;
    struct epk_thread *thread = epk_self;
    bool was_busy = thread && epk_set_busy(thread, true);
    system_lock(&defining);
    if (size > JOURNAL_MAX_BLOB)
        process_stop(EMSGSIZE);
    else if (definitions->cursor + size + HEADROOM < definitions->buffer + definitions_preallocated ||
             enlarge(definitions_name, definitions, &definitions_preallocated, size, NULL))
        append(definitions, type, count, fields, blob, size);
    system_unlock(&defining);
    if (thread)
        epk_set_busy(thread, was_busy);
}

static bool create_inbox(void)
{
    snprintf(inbox_name, sizeof inbox_name, EXPERIMENT_WORKER_FILE "%u", ++rank_page->state.workers);
    struct journal_head *head = create(inbox_name, false);
    if (!head) {
        process_stop(errno);
        return false;
    }
    mark_valid(head);
    __atomic_fetch_add(&rank_page->process.workers, 1, __ATOMIC_RELEASE);
    inbox_preallocated = FIRST_PREALLOCATION;
    inbox = head;
    return true;
}

void epk_post(unsigned type, unsigned count, const uint64_t *fields)
{
    KEEP_ERRNO;
    if (!epk_recording)
        return;
    struct epk_thread *thread = epk_self;
    bool was_busy = thread && epk_set_busy(thread, true);
    system_lock(&posting);
    if ((inbox || create_inbox()) && (journal_buffered(inbox) + HEADROOM < inbox_preallocated ||
                                      enlarge(inbox_name, inbox, &inbox_preallocated, 0, NULL)))
        __atomic_store_n(&inbox->cursor, journal_put_fields(inbox->cursor, type, count, fields, false),
                         __ATOMIC_RELEASE);
    system_unlock(&posting);
    if (thread)
        epk_set_busy(thread, was_busy);
}

void epk_collect(struct epk_thread *thread)
{
    struct journal_head *head = inbox;
    if (!head || __atomic_load_n(&head->cursor, __ATOMIC_RELAXED) == head->buffer)
        return;
    bool was_busy = epk_set_busy(thread, true);
    system_lock(&posting);
    struct journal_step step;
    struct journal_record record;
    for (const unsigned char *next = head->buffer;
         journal_next(&next, head->cursor, &step, &record) == JOURNAL_GENERAL;)
        epk_record(thread, record.type, record.count, record.fields);
    if (epk_recording)
        empty(head, 0);
    system_unlock(&posting);
    epk_set_busy(thread, was_busy);
}
