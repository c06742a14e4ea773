#include "epik/unwind/frame_rule.h"

#include "common/search.h"
#include "epik/core/core.h"

#include <dwarf.h>
#include <sys/auxv.h>

enum { MOST_REMEMBERED = 8, MOST_OPERANDS = 4 };

/* These say that the return address is signed from here on, or no longer is. The unwinder strips it in any case. */
enum { CFA_NEGATE_RA_STATE_WITH_PC = 0x2c, CFA_NEGATE_RA_STATE = 0x2d };

typedef const unsigned char *bytes;

/* A function's entry (FDE), with what its common entry (CIE) says. */
struct frame_description {
    uintptr_t start;
    bytes common, common_end, own, own_end; /* the two programs */
    uint64_t code_factor;
    int64_t data_factor;
    unsigned char encoding;
};

static uint64_t fixed(bytes *at, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, *at, size);
    *at += size;
    return value;
}

static uint64_t leb128(bytes *at, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    unsigned char byte;
    do {
        byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << (shift & 63);
        shift += 7;
    } while (byte & 0x80);
    return is_signed && shift < 64 && (byte & 0x40) ? value | ~0ULL << shift : value;
}

static uintptr_t pointer(bytes *at, unsigned char encoding)
{
    uintptr_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? (uintptr_t)*at : 0;
    switch (encoding & 0x0f) {
    case DW_EH_PE_sdata4:
        return base + (uintptr_t)(int32_t)fixed(at, 4);
    case DW_EH_PE_udata4:
        return base + fixed(at, 4);
    default:
        return base + fixed(at, 8);
    }
}

static bool read_common(bytes at, struct frame_description *entry)
{
    uint64_t length = fixed(&at, 4);
    entry->common_end = at + length;
    const char *augmentation = (const char *)at + 5;
    if (*augmentation != 'z')
        return false;
    at = (bytes)strchr(augmentation, '\0') + 1;
    entry->code_factor = leb128(&at, false);
    entry->data_factor = (int64_t)leb128(&at, true);
    if (leb128(&at, false) != ARCH_DWARF_RETURN_ADDRESS)
        return false; /* assembler that keeps it in another register */
    length = leb128(&at, false);
    entry->common = at + length;
    entry->encoding = DW_EH_PE_absptr;
    while (*++augmentation) {
        if (*augmentation == 'S')
            return false; /* a signal's frame */
        unsigned char encoding = *at++;
        if (*augmentation == 'R')
            entry->encoding = encoding;
        else if (*augmentation == 'P')
            pointer(&at, encoding);
    }
    return true;
}

static bool find_entry(uintptr_t address, struct frame_description *entry)
{
    struct module_span span;
    if (!module_find(address, &span) || !span.frame_index || span.frame_index[2] != DW_EH_PE_udata4 ||
        span.frame_index[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return false;
    bytes index = span.frame_index, at = index + 4;
    pointer(&at, index[1]);
    size_t count = fixed(&at, 4);
    const int32_t(*table)[2] = (const void *)at; /* start and entry, by start */
    size_t low = FIRST_WHERE(i, 0, count, (uintptr_t)index + (uintptr_t)table[i][0] > address);
    if (!low)
        return false;
    at = index + table[low - 1][1];
    uint64_t length = fixed(&at, 4);
    entry->own_end = at + length;
    uint64_t back = fixed(&at, 4);
    if (!read_common(at - 4 - back, entry))
        return false;
    entry->start = pointer(&at, entry->encoding);
    uintptr_t size = pointer(&at, entry->encoding & 0x0f);
    length = leb128(&at, false);
    entry->own = at + length;
    return address - entry->start < size;
}

uintptr_t frame_function_start(uintptr_t address)
{
    struct frame_description entry;
    return find_entry(address, &entry) ? entry.start : 0;
}

struct cfi_interpreter {
    const struct frame_description *entry;
    uintptr_t address, reached;
    struct frame_rule rule, remembered[MOST_REMEMBERED];
    unsigned depth;
    bool is_outermost;
};

static uint8_t base_register(uint64_t number)
{
    return number == ARCH_DWARF_SP ? FRAME_FROM_SP : number == ARCH_DWARF_FP ? FRAME_FROM_FP : FRAME_UNKNOWN;
}

/* NULL for a register that is not followed. */
static ARCH_SAVED_OFFSET *saved_offset(struct frame_rule *rule, uint64_t number)
{
    return number == ARCH_DWARF_FP ? &rule->fp_offset : number == ARCH_DWARF_RETURN_ADDRESS ? &rule->link_offset : NULL;
}

static void set_saved(struct cfi_interpreter *interpreter, uint64_t number, int64_t factored)
{
    ARCH_SAVED_OFFSET *saved = saved_offset(&interpreter->rule, number);
    if (saved)
        *saved = (ARCH_SAVED_OFFSET)(factored * interpreter->entry->data_factor);
}

/* Reads an operation that pushes a number which is known without the frame. */
static bool read_constant(unsigned char operation, bytes *at, uint64_t *value)
{
    if (operation >= DW_OP_lit0 && operation <= DW_OP_lit31)
        *value = operation - DW_OP_lit0;
    else if (operation == DW_OP_const1u || operation == DW_OP_const2u || operation == DW_OP_const4u)
        *value = fixed(at, 1U << (operation - DW_OP_const1u) / 2);
    else if (operation == DW_OP_constu || operation == DW_OP_consts)
        *value = leb128(at, operation == DW_OP_consts);
    else if (operation == DW_OP_bregx && (*value = arch_constant_register(leb128(at, false))))
        *value += leb128(at, true);
    else
        return false;
    return true;
}

/* An address as a register plus a number. */
struct register_sum {
    uint8_t base; /* FRAME_UNKNOWN for any other expression */
    int32_t offset;
};

/* The size of a frame with scalable vectors is such a sum, with a multiple of their length in it. */
static struct register_sum read_sum(bytes at, bytes end)
{
    uint8_t base = base_register(*at++ - (uint64_t)DW_OP_breg0);
    uint64_t stack[MOST_OPERANDS] = {leb128(&at, true)}; /* the register is implied in the lowest */
    size_t top = 0;
    while (base != FRAME_UNKNOWN && at < end) {
        unsigned char operation = *at++;
        if (operation == DW_OP_plus_uconst)
            stack[top] += leb128(&at, false);
        else if (operation == DW_OP_plus && top > 0)
            top--, stack[top] += stack[top + 1];
        else if (operation == DW_OP_mul && top > 1)
            top--, stack[top] *= stack[top + 1];
        else if (++top == MOST_OPERANDS || !read_constant(operation, &at, &stack[top]))
            base = FRAME_UNKNOWN;
    }
    return (struct register_sum){top ? FRAME_UNKNOWN : base, (int32_t)stack[0]};
}

/* The slot stays where it is, so its distance from the caller's stack pointer holds from here on. GCC relies on that,
 * and also names it anew by the other register. Returns whether the return address can still be found. */
static bool set_saved_expression(struct frame_rule *rule, uint64_t number, struct register_sum slot)
{
    ARCH_SAVED_OFFSET *saved = saved_offset(rule, number);
    if (saved && slot.base != FRAME_UNKNOWN && slot.base == rule->base)
        *saved = (ARCH_SAVED_OFFSET)(slot.offset - rule->offset);
    return number != ARCH_DWARF_RETURN_ADDRESS || (slot.base != FRAME_UNKNOWN && rule->link_offset);
}

/* Compilers write three expressions: a sum, one for a realigned stack, and one for the entries of a PLT. */
static void set_base_expression(struct cfi_interpreter *interpreter, bytes at, uint64_t length)
{
    bytes end = at + length;
    struct register_sum sum = read_sum(at, end);
    interpreter->rule.base = sum.base;
    interpreter->rule.offset = sum.offset;
    if (sum.base != FRAME_UNKNOWN)
        return;
    unsigned char first = *at++;
    interpreter->rule.offset = (int32_t)leb128(&at, true);
    if (first == DW_OP_breg0 + ARCH_DWARF_FP && *at == DW_OP_deref && at + 1 == end)
        interpreter->rule.base = FRAME_REALIGNED;
    else if (first == DW_OP_breg0 + ARCH_DWARF_SP &&
             arch_read_plt_expression(at, length, interpreter->address, &interpreter->rule.offset))
        interpreter->rule.base = FRAME_FROM_SP;
}

static bool execute_extended(struct cfi_interpreter *interpreter, unsigned char operation, bytes *at)
{
    struct frame_rule *rule = &interpreter->rule;
    uint64_t number, length;
    switch (operation) {
    case DW_CFA_nop:
    case CFA_NEGATE_RA_STATE:
    case CFA_NEGATE_RA_STATE_WITH_PC:
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        interpreter->reached += fixed(at, 1U << (operation - DW_CFA_advance_loc1)) * interpreter->entry->code_factor;
        return true;
    case DW_CFA_def_cfa:
        rule->base = base_register(leb128(at, false));
        /* fall through */
    case DW_CFA_def_cfa_offset:
        rule->offset = (int32_t)leb128(at, false);
        return true;
    case DW_CFA_def_cfa_register:
        rule->base = base_register(leb128(at, false));
        return true;
    case DW_CFA_def_cfa_expression:
        length = leb128(at, false);
        set_base_expression(interpreter, *at, length);
        *at += length;
        return true;
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        number = leb128(at, false);
        set_saved(interpreter, number, (int64_t)leb128(at, operation == DW_CFA_offset_extended_sf));
        return true;
    case DW_CFA_undefined:
        interpreter->is_outermost |= leb128(at, false) == ARCH_DWARF_RETURN_ADDRESS;
        return true;
    case DW_CFA_restore_extended:
    case DW_CFA_same_value:
        set_saved(interpreter, leb128(at, false), 0);
        return true;
    case DW_CFA_expression:
        number = leb128(at, false);
        length = leb128(at, false);
        *at += length;
        return set_saved_expression(rule, number, read_sum(*at - length, *at));
    case DW_CFA_register:
    case DW_CFA_val_expression:
        number = leb128(at, false);
        length = leb128(at, false);
        *at += operation == DW_CFA_register ? 0 : length;
        return number != ARCH_DWARF_RETURN_ADDRESS;
    case DW_CFA_GNU_args_size:
        leb128(at, false);
        return true;
    case DW_CFA_remember_state:
        interpreter->remembered[interpreter->depth++ % MOST_REMEMBERED] = *rule;
        return interpreter->depth <= MOST_REMEMBERED;
    case DW_CFA_restore_state:
        *rule = interpreter->remembered[--interpreter->depth % MOST_REMEMBERED];
        return interpreter->depth < MOST_REMEMBERED;
    default:
        return false;
    }
}

static bool execute(struct cfi_interpreter *interpreter, bytes at, bytes end)
{
    while (at < end && interpreter->reached <= interpreter->address) {
        unsigned char operation = *at++, operand = operation & 0x3f;
        if ((operation & 0xc0) == DW_CFA_advance_loc)
            interpreter->reached += operand * interpreter->entry->code_factor;
        else if ((operation & 0xc0) == DW_CFA_offset)
            set_saved(interpreter, operand, (int64_t)leb128(&at, false));
        else if ((operation & 0xc0) == DW_CFA_restore)
            set_saved(interpreter, operand, 0);
        else if (!execute_extended(interpreter, operation, &at))
            return false;
    }
    return true;
}

/* On aarch64, linkers write no rules for a PLT, and newer kernels have none for the vDSO, where clocks are read. */
static struct frame_rule undescribed_rule(uintptr_t address)
{
    KEEP_ERRNO;
    struct module_span span;
    struct arch_frame frame = {0};
    bool is_known =
        !ARCH_RETURN_ADDRESS_DEPTH && module_find(address, &span) &&
        (span.start == getauxval(AT_SYSINFO_EHDR) ? arch_analyse_epilogue(address, span.start, span.end, &frame)
                                                  : arch_is_undescribed_plt(address));
    return (struct frame_rule){.offset = frame.size,
                               .fp_offset = (ARCH_SAVED_OFFSET)frame.fp_offset,
                               .link_offset = (ARCH_SAVED_OFFSET)frame.link_offset,
                               .base = is_known ? FRAME_FROM_SP : FRAME_UNKNOWN};
}

struct frame_rule frame_rule_at(uintptr_t address)
{
    struct frame_description entry;
    if (!find_entry(address, &entry))
        return undescribed_rule(address);
    struct cfi_interpreter interpreter = {.entry = &entry, .address = address, .reached = entry.start};
    if (!execute(&interpreter, entry.common, entry.common_end) || !execute(&interpreter, entry.own, entry.own_end))
        interpreter.rule.base = FRAME_UNKNOWN;
    if (interpreter.is_outermost)
        interpreter.rule.base = FRAME_OUTERMOST;
    interpreter.rule.into_function = (uint32_t)(address - entry.start);
    return interpreter.rule;
}
