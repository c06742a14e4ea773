#include "epik/unwind/frame_rule.h"

#include "common/search.h"
#include "epik/core/core.h"

#include <dwarf.h>

enum { MOST_REMEMBERED = 8 };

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

static void set_saved(struct cfi_interpreter *interpreter, uint64_t number, int64_t factored)
{
    ARCH_SAVED_OFFSET offset = (ARCH_SAVED_OFFSET)(factored * interpreter->entry->data_factor);
    if (number == ARCH_DWARF_FP)
        interpreter->rule.fp_offset = offset;
    else if (number == ARCH_DWARF_RETURN_ADDRESS)
        interpreter->rule.link_offset = offset;
}

/* Compilers write two expressions: for a realigned stack, and for the entries of a PLT. */
static void set_base_expression(struct cfi_interpreter *interpreter, bytes at, uint64_t length)
{
    bytes end = at + length;
    interpreter->rule.base = FRAME_UNKNOWN;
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
    case DW_CFA_register:
    case DW_CFA_expression:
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

struct frame_rule frame_rule_at(uintptr_t address)
{
    struct frame_description entry;
    struct module_span span;
    if (!find_entry(address, &entry)) {
        bool is_plt = !ARCH_RETURN_ADDRESS_DEPTH && module_find(address, &span) && arch_is_undescribed_plt(address);
        return (struct frame_rule){.base = is_plt ? FRAME_FROM_SP : FRAME_UNKNOWN};
    }
    struct cfi_interpreter interpreter = {.entry = &entry, .address = address, .reached = entry.start};
    if (!execute(&interpreter, entry.common, entry.common_end) || !execute(&interpreter, entry.own, entry.own_end))
        interpreter.rule.base = FRAME_UNKNOWN;
    if (interpreter.is_outermost)
        interpreter.rule.base = FRAME_OUTERMOST;
    interpreter.rule.into_function = (uint32_t)(address - entry.start);
    return interpreter.rule;
}
