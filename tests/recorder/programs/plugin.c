/* Built twice with different names, so that the second copy is loaded where the first was. */
int NAME(void);
int plugin(void);

__attribute__((noinline)) int NAME(void)
{
    static volatile int value = 41;
    return value;
}

int plugin(void)
{
    return NAME() + 1;
}
