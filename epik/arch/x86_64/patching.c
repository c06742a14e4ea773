/* Patches the calls of hooks into and out of running code. Each change takes effect by one small, aligned store, and
 * leaves every instruction at which another thread may stand in its place. */
#include "common/linkage.h"
#include "epik/core/core.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CALL = 0xe8, JUMP = 0xe9, SHORT_JUMP = 0xeb, RETURN = 0xc3, TEST_EAX = 0xa9, TEST_MEMORY = 0x85 };
enum { CALL_SIZE = 5 };

/* Whether the instruction with a 32-bit distance that ends at `after` leads to `target`. */
static bool leads_to(uintptr_t after, uintptr_t target)
{
    int32_t distance;
    memcpy(&distance, (const void *)(after - sizeof distance), sizeof distance);
    return after + (uintptr_t)distance == target;
}

static bool protect(uintptr_t start, size_t size, int protection)
{
    size_t into_page = start % (size_t)getpagesize();
    return mprotect((void *)(start - into_page), size + into_page, protection) == 0;
}

static bool patch_opcode(uintptr_t address, unsigned char opcode)
{
    KEEP_ERRNO;
    if (!protect(address, 1, PROT_READ | PROT_WRITE | PROT_EXEC))
        return false;
    *(volatile unsigned char *)address = opcode;
    protect(address, 1, PROT_READ | PROT_EXEC);
    return true;
}

bool arch_is_call_of(uintptr_t site, uintptr_t function)
{
    unsigned char opcode = *(const volatile unsigned char *)(site - CALL_SIZE);
    return (opcode == CALL || opcode == TEST_EAX) && leads_to(site, function);
}

/* One byte turns `call rel32` or `call *disp32(%rip)` into a `test` of the same length. */
bool arch_patch_out_call(uintptr_t site)
{
    const unsigned char *after = (const unsigned char *)site;
    if (after[-5] == TEST_EAX)
        return true;
    if (after[-5] == CALL)
        return patch_opcode(site - 5, TEST_EAX);
    return after[-6] == 0xff && after[-5] == 0x15 && patch_opcode(site - 6, TEST_MEMORY);
}

/* Nothing is decoded: five bytes do not spell a jump to the hook by chance. */
void arch_patch_out_jumps(uintptr_t start, uintptr_t end, uintptr_t hook)
{
    for (uintptr_t at = start; at + CALL_SIZE <= end; at++)
        if (*(const unsigned char *)at == JUMP && leads_to(at + CALL_SIZE, hook))
            patch_opcode(at, RETURN);
}

/* An entry of the section xray_instr_map, since Clang 11. Its sled has 11 bytes at an even address. That of a return
 * starts with the return, and the others with a jump over the rest. */
struct arch_sled {
    int64_t distance, function_distance;
    uint8_t kind, is_forced, version, unused[13];
};

enum { SLED_ENTRY, SLED_RETURN, SLED_TAIL_CALL };
enum { SLED_SIZE = 11, SLED_VERSION = 2 };

/* The bytes after the first two are dead until those are written. */
static void fill_sled(unsigned char *sled, unsigned kind, uintptr_t hook)
{
    unsigned char code[SLED_SIZE] = {CALL, 0, 0, 0, 0, 0x66, 0x0f, 0x1f, 0x44, 0, 0}; /* and a no-op */
    uint32_t distance = (uint32_t)(hook - (uintptr_t)sled - CALL_SIZE);
    memcpy(code + 1, &distance, sizeof distance);
    if (kind == SLED_RETURN)
        memcpy(code + CALL_SIZE, (unsigned char[]){RETURN, 0x0f, 0x1f, 0x44, 0, 0}, SLED_SIZE - CALL_SIZE);
    if (*sled != (kind == SLED_RETURN ? RETURN : SHORT_JUMP)) /* such as a debugger's breakpoint */
        return;
    memcpy(sled + 2, code + 2, SLED_SIZE - 2);
    __atomic_store_n((uint16_t *)sled, (uint16_t)(code[1] << 8 | code[0]), __ATOMIC_RELEASE);
}

static const ElfW(Phdr) * segment_at(const struct linkage *module, uintptr_t address)
{
    for (const ElfW(Phdr) *segment = module->segments; segment < module->segments + module->segment_count; segment++)
        if (segment->p_type == PT_LOAD && address - module->bias - segment->p_vaddr < segment->p_memsz)
            return segment;
    return NULL;
}

bool arch_fill_sleds(const struct arch_sled *first, const struct arch_sled *end, uintptr_t enter, uintptr_t leave)
{
    KEEP_ERRNO;
    struct linkage module;
    const ElfW(Phdr) *code = linkage_at((const void *)enter, &module) ? segment_at(&module, enter) : NULL;
    if (!code || code->p_memsz > INT32_MAX)
        return false;
    uintptr_t start = module.bias + code->p_vaddr;
    if (!protect(start, code->p_memsz, PROT_READ | PROT_WRITE | PROT_EXEC))
        return false;
    /* Backwards, so that a function's returns are hooked before its entry. */
    for (const struct arch_sled *entry = end; entry-- > first;) {
        uintptr_t sled = (uintptr_t)entry + (uintptr_t)entry->distance;
        if (entry->version == SLED_VERSION && entry->kind <= SLED_TAIL_CALL && sled - start < code->p_memsz)
            fill_sled((unsigned char *)sled, entry->kind, entry->kind == SLED_ENTRY ? enter : leave);
    }
    protect(start, code->p_memsz, PROT_READ | PROT_EXEC | (code->p_flags & PF_W ? PROT_WRITE : 0));
    return true;
}
