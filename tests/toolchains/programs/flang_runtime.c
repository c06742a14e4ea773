/* What the `main` that Flang writes calls, for where its runtime library is not to be had. */
void _FortranAProgramStart(void);
void _FortranAProgramEndStatement(void);

void _FortranAProgramStart(void)
{
}

void _FortranAProgramEndStatement(void)
{
}
