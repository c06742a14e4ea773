/* cuda_code.h - tells a program's own functions from those that CUDA's compilers put into it: the runtime, which nvcc
 * links statically, the wrappers in its and NVTX's headers, and the stubs that launch kernels. */
#ifndef CONVERT_CUDA_CODE_H
#define CONVERT_CUDA_CODE_H
#include "convert/binary.h"

bool cuda_is_static_runtime(const struct binary *binary, uint64_t address);
bool cuda_is_glue(const char *name, const char *file);
/* For each kernel nvcc writes a host function of the same name, which only calls a stub. */
bool cuda_is_stub_of(const char *stub, const char *symbol);
#endif
