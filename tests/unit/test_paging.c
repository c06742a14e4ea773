#include "common/file_heap.h"
#include "common/memory.h"
#include "common/paging.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

struct held {
    unsigned char *bytes;
    size_t size;
};

static void assert_filled(const unsigned char *bytes, size_t size, unsigned char value)
{
    assert_true(!size || (bytes[0] == value && memcmp(bytes, bytes + 1, size - 1) == 0));
}

TEST(blocks_keep_their_bytes_and_all_room_comes_back)
{
    struct file_heap heap = {0};
    struct error err;
    struct held held[200] = {0};
    unsigned seed = 1;
    assert_false(file_heap_contains(&heap, NULL));
    assert_true(file_heap_open(&heap, ".", &err));
    for (int step = 0; step < 30000; step++) {
        unsigned char number = (unsigned char)(rand_r(&seed) % LENGTH(held));
        struct held *block = &held[number];
        size_t size = (size_t)rand_r(&seed) % ((size_t)2 << rand_r(&seed) % 16);
        assert_filled(block->bytes, block->size, number);
        if (block->bytes && rand_r(&seed) % 2 && file_heap_resize(&heap, block->bytes, size)) {
            assert_filled(block->bytes, size < block->size ? size : block->size, number);
        } else {
            if (block->bytes)
                file_heap_free(&heap, block->bytes);
            block->bytes = file_heap_allocate(&heap, size, true);
            assert_filled(block->bytes, size, 0);
        }
        assert_true(file_heap_contains(&heap, block->bytes) && file_heap_usable_size(block->bytes) >= size);
        assert_int_equal((uintptr_t)block->bytes % _Alignof(max_align_t), 0);
        memset(block->bytes, number, block->size = size);
    }
    assert_in_range(heap.file_size, 1, 4 << 20);
    for (size_t i = 0; i < LENGTH(held); i++)
        file_heap_free(&heap, held[i].bytes);
    assert_int_equal(heap.top, 0);
}

TEST(a_file_that_cannot_grow_stays_usable)
{
    struct file_heap heap = {0};
    struct error err;
    struct rlimit before;
    assert_false(file_heap_open(&heap, "absent", &err));
    assert_non_null(strstr(err.message, "absent"));
    assert_true(file_heap_open(&heap, ".", &err));
    assert_null(file_heap_allocate(&heap, SIZE_MAX, false));
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){2 << 20, before.rlim_max});
    void *large = file_heap_allocate(&heap, 3 << 20, false);
    int code = errno;
    void *small = file_heap_allocate(&heap, 1 << 20, false);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_true(!large && code == EFBIG && small);
    assert_false(file_heap_resize(&heap, small, SIZE_MAX));
}

/* More of them than a process may have mappings. */
TEST(many_growing_blocks_move_to_the_file)
{
    enum { BLOCKS = 70000, SIZE = 200 };
    setenv("EPK_ANALYSIS_MEMORY", "2M", 1);
    paging_start(".", 1);
    unsigned char **blocks = xcalloc(BLOCKS, sizeof *blocks);
    assert_int_equal(paging_file_size(), 0);
    for (size_t size = SIZE / 2; size <= SIZE; size += SIZE / 2)
        for (size_t i = 0; i < BLOCKS; i++) {
            blocks[i] = xrealloc(blocks[i], size, 1);
            memset(blocks[i] + size - SIZE / 2, (unsigned char)i, SIZE / 2);
        }
    assert_true(paging_file_size() > 0);
    for (size_t i = 0; i < BLOCKS; i++) {
        assert_filled(blocks[i], SIZE, (unsigned char)i);
        free(blocks[i]);
    }
    free(blocks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(blocks_keep_their_bytes_and_all_room_comes_back),
                                       cmocka_unit_test(a_file_that_cannot_grow_stays_usable),
                                       cmocka_unit_test(many_growing_blocks_move_to_the_file)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
