/* Threads: each gets a journal at its first event, and releases it or leaves it to a successor at its end. A change
 * to the process, such as a pause, raises an epoch counter and closes every thread's fast path; each thread then
 * applies the change itself at its next event. */
#include "epik/compiler/throttle.h"
#include "epik/core/events.h"
#include "epik/core/short_calls.h"
#include "epik/unwind/unwind.h"

#include <pthread.h>
#include <unistd.h>

enum { FIRST_FRAMES = 4096, SLOT_TABLE_SIZE = JOURNAL_SLOTS * (sizeof(uint64_t) + sizeof(bool)) };

EPK_THREAD_LOCAL struct epk_thread *epk_self;
EPK_THREAD_LOCAL struct epk_sleeps epk_sleeps;

/* Stands in while a thread is being attached and after its end, so that its events are dropped. */
static EPK_THREAD_LOCAL struct epk_thread absent = {.busy = true};

static struct thread *threads;
static atomic_flag listing = ATOMIC_FLAG_INIT;
static uint64_t bytes_of_released; /* under the same lock */
static _Atomic unsigned epoch;
static pthread_key_t at_thread_end;

void thread_open_fast_path(struct epk_thread *thread)
{
    __atomic_store_n(&thread->fast_end, epk_before_event || !epk_uses_tsc ? NULL : thread->end, __ATOMIC_SEQ_CST);
    if (private_part(thread)->epoch != epoch)
        __atomic_store_n(&thread->fast_end, NULL, __ATOMIC_RELAXED);
}

void threads_each(void (*visit)(struct thread *thread))
{
    system_lock(&listing);
    for (struct thread *thread = threads; thread; thread = thread->next)
        visit(thread);
    system_unlock(&listing);
}

size_t threads_count(void)
{
    size_t count = 0;
    system_lock(&listing);
    for (const struct thread *thread = threads; thread; thread = thread->next)
        count += !thread->is_spare;
    system_unlock(&listing);
    return count;
}

uint64_t threads_recorded_bytes(void)
{
    if (!system_try_lock(&listing))
        return 0;
    uint64_t bytes = bytes_of_released;
    for (const struct thread *thread = threads; thread; thread = thread->next)
        bytes += journal_length(thread);
    system_unlock(&listing);
    return bytes;
}

static void close_fast_path(struct thread *thread)
{
    __atomic_store_n(&thread->public.fast_end, NULL, __ATOMIC_SEQ_CST);
}

void threads_announce_change(void)
{
    epoch++;
    threads_each(close_fast_path);
}

void thread_apply_changes(struct epk_thread *thread)
{
    unsigned latest = epoch;
    if (private_part(thread)->epoch == latest)
        return;
    private_part(thread)->epoch = latest;
    thread->fast_cursor = NULL;
    throttle_apply(private_part(thread));
    if (thread->paused != epk_paused) {
        thread->paused = !thread->paused;
        epk_advance(thread, epk_now());
        if (epk_before_event)
            epk_before_event(thread);
        EPK_RECORD(thread, JOURNAL_PAUSE, thread->paused);
    }
    thread_open_fast_path(thread);
}

/* A hashed key may stem from any address, so all are forgotten. Its mark stays, for throttling's scan of the records
 * that used it. The owner may be rebuilding its table, so a slot that has changed meanwhile is left alone. */
static void forget_key(uint64_t *place, uintptr_t start, uintptr_t end)
{
    uint64_t key = __atomic_load_n(place, __ATOMIC_RELAXED);
    if (key >= KEY_CALL || key - start < end - start)
        __atomic_compare_exchange_n(place, &key, (key & KEY_SAMPLE) | KEY_FORGOTTEN, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED);
}

void thread_forget_slot(struct thread *thread, unsigned slot)
{
    forget_key(&thread->public.slots[slot], KEY_FORGOTTEN, KEY_CALL);
    unwind_forget_slots(thread);
}

void threads_forget_keys(uintptr_t start, uintptr_t end)
{
    system_lock(&listing);
    for (struct thread *thread = threads; thread; thread = thread->next) {
        /* Starting MPI unloads dozens of modules within one call. */
        bool has_hashed_keys = atomic_exchange(&thread->has_new_keys, false);
        for (size_t slot = 0; (has_hashed_keys || start < end) && slot < JOURNAL_SLOTS; slot++)
            forget_key(&thread->public.slots[slot], start, end);
    }
    system_unlock(&listing);
}

static void release(struct thread *thread)
{
    throttle_release(thread);
    thinning_release(thread);
    short_calls_release(thread);
    unwind_release(thread);
    epk_release(thread->public.slots, SLOT_TABLE_SIZE);
    epk_release(thread->frames, (size_t)(thread->public.last_frame + 1 - thread->frames) * sizeof *thread->frames);
    journal_close(thread);
}

static void keep_as_spare(struct thread *thread)
{
    unwind_release(thread);
    thread->unwinder = NULL;
    system_lock(&listing);
    thread->is_spare = true;
    system_unlock(&listing);
}

/* The spare thread with the preferred number, or else the lowest. */
static struct thread *take_spare(enum thread_kind kind, uint32_t preferred)
{
    struct thread *best = NULL;
    system_lock(&listing);
    for (struct thread *thread = threads; thread && !(best && best->public.number == preferred); thread = thread->next)
        if (thread->is_spare && thread->kind == kind &&
            (!best || thread->public.number == preferred || thread->public.number < best->public.number))
            best = thread;
    if (best)
        best->is_spare = false;
    system_unlock(&listing);
    return best;
}

static bool claim_number(uint32_t number)
{
    uint64_t bit = UINT64_C(1) << number % 64;
    return number >= MOST_PREFERRED_NUMBERS ||
           !(atomic_fetch_or(&rank_page->state.taken_threads[number / 64], bit) & bit);
}

static uint32_t claim_lowest_number(void)
{
    uint32_t number;
    do
        number = rank_page->state.threads++;
    while (!claim_number(number));
    return number;
}

uint32_t epk_next_pthread(void)
{
    return ++rank_page->state.pthreads;
}

static void end_thread(void *value)
{
    KEEP_ERRNO;
    struct thread *thread = value;
    if (!epk_recording)
        return;
    epk_set_busy(&thread->public, true);
    epk_advance(&thread->public, epk_now());
    close_dead_frames(&thread->public, BOTTOM_OF_STACK - 1); /* pthread_exit skips their returns */
    epk_set_busy(&thread->public, false);
    for (struct epk_adapter *adapter = process_adapters(); adapter; adapter = adapter->next)
        if (adapter->thread_end)
            adapter->thread_end(&thread->public);
    epk_self = &absent;
    atomic_signal_fence(memory_order_seq_cst);
    if (thread->kind != THREAD_UNANNOUNCED) {
        keep_as_spare(thread);
        return;
    }
    system_lock(&listing);
    struct thread **link = &threads;
    while (*link != thread)
        link = &(*link)->next;
    *link = thread->next;
    bytes_of_released += journal_length(thread);
    system_unlock(&listing);
    release(thread);
}

void threads_start(void)
{
    static bool has_key;
    if (!has_key)
        has_key = pthread_key_create(&at_thread_end, end_thread) == 0;
    if (epk_self && epk_self->head.buffer) {
        private_part(epk_self)->timer = 0; /* none survives a fork */
        unwind_release(private_part(epk_self));
    }
    epk_self = NULL;
    epk_sleeps = (struct epk_sleeps){0};
    threads = NULL;
    bytes_of_released = 0;
}

static struct thread *create_thread(uint32_t number)
{
    struct thread *thread = journal_create(number);
    if (!thread)
        return NULL;
    thread->public.slots = epk_allocate(SLOT_TABLE_SIZE);
    thread->frames = epk_allocate(FIRST_FRAMES * sizeof *thread->frames);
    if (!thread->public.slots || !thread->frames) {
        errno = ENOMEM;
        return NULL;
    }
    thread->is_throttled = (bool *)thread->public.slots + THROTTLED_AFTER_SLOTS;
    thread->frames[0] = (struct epk_frame){.stack = BOTTOM_OF_STACK};
    thread->public.top = thread->frames;
    thread->public.last_frame = thread->frames + FIRST_FRAMES - 1;
    system_lock(&listing);
    thread->next = threads;
    threads = thread;
    system_unlock(&listing);
    return thread;
}

static struct thread *find_journal(enum thread_kind kind, uint32_t index)
{
    if (index && index < MOST_PREFERRED_NUMBERS && claim_number(index))
        return create_thread(index);
    struct thread *spare = take_spare(kind, index);
    return spare ? spare : create_thread(claim_lowest_number());
}

/* `index` is a worker's in its team, and 0 for other threads. */
static struct epk_thread *attach_journal(enum thread_kind kind, uint32_t index)
{
    epk_self = &absent;
    atomic_signal_fence(memory_order_seq_cst);
    struct thread *thread = find_journal(kind, index);
    if (!thread) {
        process_stop(errno);
        return NULL;
    }
    thread->kind = kind;
    thread->public.library_depth = 0; /* the thread before may have been cancelled in a call */
    pthread_setspecific(at_thread_end, thread);
    unwind_attach(thread);
    atomic_signal_fence(memory_order_seq_cst);
    epk_self = &thread->public;
    for (struct epk_adapter *adapter = process_adapters(); adapter; adapter = adapter->next)
        if (adapter->thread_start)
            adapter->thread_start(&thread->public);
    thread_open_fast_path(&thread->public);
    return &thread->public;
}

static struct epk_thread *attach(enum thread_kind kind, uint32_t index)
{
    KEEP_ERRNO;
    /* epk_thread's load is relaxed, and the thread that started the recording may not be this one's creator. */
    atomic_thread_fence(memory_order_acquire);
    jump_guard_begin();
    struct epk_thread *thread = attach_journal(kind, index);
    jump_guard_end();
    return thread;
}

struct epk_thread *epk_attach_thread(void)
{
    return attach(THREAD_UNANNOUNCED, 0);
}

struct epk_thread *epk_attach_created(void)
{
    return attach(THREAD_CREATED, 0);
}

struct epk_thread *epk_attach_worker(uint32_t index)
{
    return attach(index ? THREAD_WORKER : THREAD_UNANNOUNCED, index);
}
