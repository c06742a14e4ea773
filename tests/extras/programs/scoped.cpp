// Scopes that an exception ends.
#include <epik_user.h>
#include <scorep/SCOREP_User.h>

static void __attribute__((noinline)) work(int i)
{
    EPIK_TRACER("outer");
    SCOREP_USER_REGION("inner", SCOREP_USER_REGION_TYPE_COMMON)
    if (i % 2)
        throw i;
}

int main()
{
    for (int i = 0; i < 6; i++) {
        try {
            work(i);
        } catch (int) {
            EPIK_TRACER("handler");
        }
    }
}
