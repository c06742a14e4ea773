#include "common/sort.h"
#include "pearl/store.h"
#include "tests/unit/unit.h"

struct item {
    uint32_t key, place;
};

static uint64_t key_of(const void *item, const void *unused)
{
    (void)unused;
    return ((const struct item *)item)->key;
}

static int by_key_and_place(const void *left, const void *right)
{
    const struct item *a = left, *b = right;
    return pearl_pair(a->key, a->place) < pearl_pair(b->key, b->place) ? -1 : 1;
}

TEST(runs_of_any_length_are_sorted_stably)
{
    unsigned seed = 1;
    for (uint32_t trial = 0; trial < 600; trial++) {
        ARRAY(struct item) items = {0}, expected = {0};
        int run = 1 << trial % 9;
        for (uint32_t place = 0, key = 0; place < trial; place++) {
            key = rand_r(&seed) % run ? key + (uint32_t)rand_r(&seed) % 3 : (uint32_t)rand_r(&seed) % 100;
            array_push(&items, (struct item){key, place});
            array_push(&expected, (struct item){key, place});
        }
        stable_sort_array(&items, key_of, NULL);
        array_sort(&expected, by_key_and_place);
        for (size_t i = 0; i < trial; i++)
            assert_int_equal(items.items[i].place, expected.items[i].place);
        array_free(&items);
        array_free(&expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(runs_of_any_length_are_sorted_stably)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
