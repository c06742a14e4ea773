/* names.h - demangling: a function's name as its programmer wrote it, from the linker's symbol. C++ and Rust are
 * left to libiberty, and the procedures of gfortran and Flang are done here. */
#ifndef CONVERT_NAMES_H
#define CONVERT_NAMES_H
#include <stdbool.h>

/* The caller frees these. */
char *symbol_of_original(const char *symbol); /* without the suffix of a clone or a version */
char *symbol_name(const char *symbol);        /* Class::method, module::procedure */
char *symbol_signature(const char *symbol);   /* with the parameters, where the symbol has them */

/* The body of an OpenMP construct, which the compiler has made a function. */
bool symbol_is_outlined(const char *symbol);
#endif
