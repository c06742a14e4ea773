// Leaves functions in every way but a plain return. Each way is followed by a call of after().
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <stdexcept>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
static volatile int sink;
static jmp_buf target;

KEEP void after()
{
    sink = sink + 1;
}

KEEP void thrower(int depth)
{
    if (!depth)
        throw std::runtime_error("thrown");
    thrower(depth - 1);
    sink = 0;
}

KEEP void catcher()
{
    try {
        thrower(2);
    } catch (const std::exception &) {
        usleep(300000);
    }
    after();
}

KEEP void leaper(int depth)
{
    if (sink >= 0 && !depth)
        longjmp(target, 1);
    if (depth)
        leaper(depth - 1);
    sink = 0;
}

KEEP void lander()
{
    if (!setjmp(target))
        leaper(2);
    usleep(300000);
    after();
}

KEEP void tail_caller()
{
    after();
}

struct Left {
    virtual void left()
    {
    }
};
struct Right {
    virtual void right() = 0;
};
struct Both : Left, Right {
    KEEP void right() override
    {
        after();
    }
};

KEEP void through_thunk(Right *volatile object)
{
    object->right();
    after();
}

KEEP void on_signal(int)
{
    sink = sink + 1;
}

KEEP void signalled()
{
    raise(SIGUSR1);
    after();
}

KEEP void in_child()
{
    for (int i = 0; i < 200000; i++)
        after();
}

KEEP void forker()
{
    int status = 0;
    if (!fork()) {
        in_child();
        execlp("sh", "sh", "-c", "exit 7", nullptr);
    }
    wait(&status);
    printf("child %d\n", WEXITSTATUS(status));
    after();
}

KEEP void loader(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    printf("plugin %d\n", reinterpret_cast<int (*)()>(dlsym(library, "plugin"))());
    dlclose(library);
}

int main(int, char **argv)
{
    char signal_stack[1 << 16]; // above the frames of main's callees
    stack_t stack = {signal_stack, 0, sizeof signal_stack};
    struct sigaction action = {};
    action.sa_handler = on_signal;
    action.sa_flags = SA_ONSTACK;
    sigaltstack(&stack, nullptr);
    sigaction(SIGUSR1, &action, nullptr);

    Both both;
    catcher();
    lander();
    tail_caller();
    through_thunk(&both);
    signalled();
    forker();
    loader(argv[1]);
    loader(argv[2]);
    return 0;
}
