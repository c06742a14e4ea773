/* A thread takes a lock that it has already, at a site that has been throttled. */
#include <omp.h>
#include <unistd.h>

static omp_lock_t lock;

int main(void)
{
    omp_init_lock(&lock);
    for (volatile int left = 200000;; left--) {
        omp_set_lock(&lock);
        if (left)
            omp_unset_lock(&lock);
        else
            ualarm(100000, 0);
    }
}
