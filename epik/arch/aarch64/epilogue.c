/* Finds the frame of code without unwind tables, by following its instructions to a return (epilogue analysis): what
 * they add to the stack pointer is the frame's size, and they show from where they restore the frame record. A
 * depth-first search finds a way out of loops. It suits compiled code whose calls all return, such as the vDSO's. */
#include "epik/arch/arch.h"

enum { MOST_INSTRUCTIONS = 4096, MOST_BRANCHES = 64 };
enum { FP = 29, LINK = 30, SP = 31 };

/* Offsets count from the stack pointer at the first instruction. */
enum { IN_REGISTER = INT32_MIN };

struct followed_register {
    int32_t source; /* where its value is at the first instruction: an offset, or IN_REGISTER */
    bool is_stored; /* by a prologue that has yet to run, and then: */
    int32_t slot, stored_source;
};

struct code_path {
    uintptr_t pc;
    int32_t sp;
    struct followed_register registers[2]; /* FP and LINK */
};

static int32_t signed_field(uint32_t instruction, unsigned lowest, unsigned width)
{
    return (int32_t)(instruction << (32 - lowest - width)) >> (32 - width);
}

static void transfer(struct code_path *path, unsigned number, bool is_load, int32_t slot)
{
    if (number != FP && number != LINK)
        return;
    struct followed_register *followed = &path->registers[number - FP];
    if (is_load)
        followed->source = followed->is_stored && followed->slot == slot ? followed->stored_source : slot;
    else if (!followed->is_stored)
        *followed = (struct followed_register){followed->source, true, slot, followed->source};
}

/* LDP, STP, LDR and STR with the stack pointer as their base, for 64-bit registers of either kind. */
static void follow_transfer(struct code_path *path, uint32_t instruction)
{
    enum { POST_INDEX = 1, PRE_INDEX = 3 };
    bool is_pair = (instruction & 0xfe000000) == 0xa8000000 || (instruction & 0xfe000000) == 0x6c000000;
    unsigned indexing = 0;
    int32_t offset;
    if (is_pair) {
        indexing = instruction >> 23 & 3;
        offset = signed_field(instruction, 15, 7) * 8;
    } else if ((instruction & 0xfba00400) == 0xf8000400) {
        indexing = instruction >> 10 & 3;
        offset = signed_field(instruction, 12, 9);
    } else if ((instruction & 0xfb800000) == 0xf9000000) {
        offset = (int32_t)(instruction >> 10 & 0xfff) * 8;
    } else {
        return;
    }
    int32_t slot = path->sp + (indexing == POST_INDEX ? 0 : offset);
    bool is_load = instruction >> 22 & 1, is_general = !(instruction >> 26 & 1);
    if (is_general)
        transfer(path, instruction & 31, is_load, slot);
    if (is_general && is_pair)
        transfer(path, instruction >> 10 & 31, is_load, slot + 8);
    if (indexing == POST_INDEX || indexing == PRE_INDEX)
        path->sp += offset;
}

/* Returns false if the path ends here, or changes the stack pointer by an unknown amount. */
static bool follow(struct code_path *path, uint32_t instruction)
{
    bool is_from_sp = (instruction >> 5 & 31) == SP, is_to_sp = (instruction & 31) == SP;
    if ((instruction & 0xbf800000) == 0x91000000 && is_to_sp) { /* ADD or SUB of a number */
        int32_t amount = (int32_t)(instruction >> 10 & 0xfff) << (instruction >> 22 & 1 ? 12 : 0);
        path->sp += instruction >> 30 & 1 ? -amount : amount;
        return is_from_sp;
    }
    if (is_from_sp)
        follow_transfer(path, instruction);
    bool adds_register = (instruction & 0xbfe00000) == 0x8b200000, is_br = (instruction & 0xfffffc1f) == 0xd61f0000;
    bool is_trap = (instruction & 0xffe0001f) == 0xd4200000, names_sigreturn = instruction == 0xd2801168;
    return !(adds_register && is_to_sp) && !is_br && !is_trap && !names_sigreturn;
}

/* In bytes; 0 for other instructions. */
static int32_t conditional_distance(uint32_t instruction)
{
    if ((instruction & 0xff000000) == 0x54000000 || (instruction & 0x7e000000) == 0x34000000) /* B.cond, CBZ, CBNZ */
        return signed_field(instruction, 5, 19) * 4;
    return (instruction & 0x7e000000) == 0x36000000 ? signed_field(instruction, 5, 14) * 4 : 0; /* TBZ, TBNZ */
}

static bool is_return(uint32_t instruction)
{
    return instruction == 0xd65f03c0 || (instruction & 0xfffffbff) == 0xd65f0bff; /* RET, RETAA, RETAB */
}

static int32_t offset_from_caller(const struct code_path *path, unsigned number)
{
    int32_t source = path->registers[number - FP].source;
    return source == IN_REGISTER ? 0 : source - path->sp;
}

/* An unaligned address lies within a call, and the search begins after that. */
bool arch_analyse_epilogue(uintptr_t address, uintptr_t start, uintptr_t end, struct arch_frame *frame)
{
    uint64_t seen[MOST_INSTRUCTIONS / 64] = {0};
    struct code_path pending[MOST_BRANCHES];
    pending[0] =
        (struct code_path){(address + 3) & ~(uintptr_t)3, 0, {{.source = IN_REGISTER}, {.source = IN_REGISTER}}};
    for (size_t count = 1; count;) {
        for (struct code_path path = pending[--count];;) {
            size_t index = (path.pc - start) / 4;
            if (index >= MOST_INSTRUCTIONS || path.pc + 4 > end || seen[index / 64] >> index % 64 & 1)
                break;
            seen[index / 64] |= UINT64_C(1) << index % 64;
            uint32_t instruction = *(const uint32_t *)path.pc;
            if (is_return(instruction)) {
                *frame = (struct arch_frame){path.sp, offset_from_caller(&path, FP), offset_from_caller(&path, LINK)};
                return true;
            }
            if (!follow(&path, instruction))
                break;
            if (conditional_distance(instruction) && count < MOST_BRANCHES) {
                pending[count] = path;
                pending[count++].pc += (uintptr_t)conditional_distance(instruction);
            }
            path.pc += instruction >> 26 == 5 ? (uintptr_t)(signed_field(instruction, 0, 26) * 4) : 4; /* B */
        }
    }
    return false;
}
