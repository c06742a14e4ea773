/* runtime.h - the adapter for libgomp interposes its GOMP_* entry points; this finds the runtime that a call was
 * meant for, by the caller's module. This library links none: the program may have none, load one later with dlopen,
 * or have a private copy for each of its plug-ins. Thread-safe. */
#ifndef OPARI_GOMP_RUNTIME_H
#define OPARI_GOMP_RUNTIME_H
#include "opari/teams.h"

typedef void gomp_body(void *data);
typedef void gomp_copy(void *to, void *from);

#define WORD_TYPE(name) uint64_t
#define WORD_PARAMETER(name) uint64_t name
#define WORD_ARGUMENT(name) name
#define WORDS_1(as) as(a)
#define WORDS_2(as) WORDS_1(as), as(b)
#define WORDS_4(as) WORDS_2(as), as(c), as(d)
#define WORDS_5(as) WORDS_4(as), as(e)
#define WORDS_6(as) WORDS_5(as), as(f)
#define WORDS_7(as) WORDS_6(as), as(g)
#define WORDS_8(as) WORDS_7(as), as(h)
#define WORDS_9(as) WORDS_8(as), as(i)
#define WORDS_10(as) WORDS_9(as), as(j)

#define TEAM(name, words) OTHER(void, name, (gomp_body *, void *, unsigned, WORDS_##words(WORD_TYPE)))
#define LOOP(name, words) OTHER(bool, name, (WORDS_##words(WORD_TYPE)))
#define DOACROSS(name, words) LOOP(name, words)

#define OTHER(result, name, parameters) EPK_EXPORT result name parameters;
#include "opari/gomp/entries.def"
#undef OTHER

struct gomp {
    void *library;
    bool has_ompt; /* LLVM's runtime also serves GCC's calls; that adapter records them */
#define OTHER(result, name, parameters) result(*name) parameters;
#include "opari/gomp/entries.def"
#undef OTHER
};

extern const struct gomp *_Atomic gomp_linked;          /* if the program came with one, all calls go there */
extern EPK_THREAD_LOCAL const struct gomp *gomp_latest; /* what this thread used last */

const struct gomp *gomp_search(const void *caller);

/* Ends the program if there is none, as the loader would have. */
static inline const struct gomp *gomp_for(const void *caller)
{
    const struct gomp *linked = atomic_load_explicit(&gomp_linked, memory_order_acquire);
    return EPK_LIKELY(linked) ? linked : gomp_search(caller);
}

/* This library's code calls the bodies of teams and tasks. A body that ends in a tail call returns to there. */
#define CALLS_BODY __attribute__((section("tarry_bodies"), noinline))
extern const char __start_tarry_bodies[] __attribute__((visibility("hidden")));
extern const char __stop_tarry_bodies[] __attribute__((visibility("hidden")));

static inline const void *site_in_team(const struct member *member, const void *caller)
{
    bool is_ours = (const char *)caller >= __start_tarry_bodies && (const char *)caller <= __stop_tarry_bodies;
    return is_ours && member ? member->site : caller;
}

static inline struct member *gomp_member(const struct gomp *runtime)
{
    return runtime->has_ompt ? NULL : runtime_member();
}

/* Before each doacross loop, recorded or not. */
void gomp_note_dimensions(const struct gomp *runtime, unsigned dimensions);

/* A site is a return address, so it names the line of the byte before it. A body's first line is its directive's. */
static inline const void *site_of_body(gomp_body *body)
{
    return (const char *)body + 1;
}
#endif
