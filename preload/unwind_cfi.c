#include "unwind_cfi.h"

#include "unwind_pages.h"

enum { NO_REGISTER = 0xff, MAX_REMEMBERED = 4 };

enum pointer_encoding {
    ABSOLUTE = 0x00,
    ULEB = 0x01,
    UDATA2 = 0x02,
    UDATA4 = 0x03,
    UDATA8 = 0x04,
    SLEB = 0x09,
    SDATA2 = 0x0a,
    SDATA4 = 0x0b,
    SDATA8 = 0x0c,
    FORMAT_MASK = 0x0f,
    PC_RELATIVE = 0x10,
    DATA_RELATIVE = 0x30,
    BASE_MASK = 0x70,
    OMITTED = 0xff,
};

enum instruction {
    NOP = 0x00,
    ADVANCE_1 = 0x02,
    ADVANCE_2 = 0x03,
    ADVANCE_4 = 0x04,
    OFFSET_EXTENDED = 0x05,
    RESTORE_EXTENDED = 0x06,
    UNDEFINED = 0x07,
    SAME_VALUE = 0x08,
    REGISTER = 0x09,
    REMEMBER_STATE = 0x0a,
    RESTORE_STATE = 0x0b,
    DEF_CFA = 0x0c,
    DEF_CFA_REGISTER = 0x0d,
    DEF_CFA_OFFSET = 0x0e,
    DEF_CFA_EXPRESSION = 0x0f,
    EXPRESSION = 0x10,
    OFFSET_EXTENDED_SF = 0x11,
    DEF_CFA_SF = 0x12,
    DEF_CFA_OFFSET_SF = 0x13,
    VAL_OFFSET = 0x14,
    VAL_OFFSET_SF = 0x15,
    VAL_EXPRESSION = 0x16,
    GNU_ARGS_SIZE = 0x2e,
    /* These three carry an operand in their low six bits. */
    ADVANCE = 0x40,
    OFFSET = 0x80,
    RESTORE = 0xc0,
};

enum { OP_DEREF = 0x06, OP_BREG0 = 0x70 };

/* A reader yields zeros once it is past its end. */
struct reader {
    const uint8_t *at, *end;
};

/* A common information entry (CIE): what the entries of several functions share. */
struct common_entry {
    /* data_alignment may be negative, in two's complement, so that a product with it may wrap around. */
    uint64_t code_alignment, data_alignment;
    uint8_t pointer_encoding;
    bool has_augmentation_data, is_signal_frame;
    struct reader instructions;
};

static uint64_t read_fixed(struct reader *reader, size_t bytes) {
    uint64_t value = 0;
    for (size_t i = 0; i < bytes && reader->at < reader->end; i++)
        value |= (uint64_t)*reader->at++ << 8 * i;
    return value;
}

static uint64_t read_leb(struct reader *reader, bool is_signed) {
    uint64_t value = 0, byte;
    unsigned shift = 0;
    do {
        byte = read_fixed(reader, 1);
        value |= (byte & 0x7f) << shift;
        shift += 7;
    } while (byte & 0x80 && shift < 64);
    return is_signed && byte & 0x40 && shift < 64 ? value | ~0ULL << shift : value;
}

static uint64_t read_unsigned(struct reader *reader) {
    return read_leb(reader, false);
}

static int64_t read_signed(struct reader *reader) {
    return (int64_t)read_leb(reader, true);
}

static struct reader read_block(struct reader *reader) {
    uint64_t length = read_unsigned(reader), left = (uint64_t)(reader->end - reader->at);
    struct reader block = {reader->at, reader->at + (length < left ? length : left)};
    reader->at = block.end;
    return block;
}

static uintptr_t read_pointer(struct reader *reader, uint8_t encoding) {
    uintptr_t base = (encoding & BASE_MASK) == PC_RELATIVE ? (uintptr_t)reader->at : 0;
    switch (encoding & FORMAT_MASK) {
    case ULEB:
    case SLEB:
        return base + read_leb(reader, (encoding & FORMAT_MASK) == SLEB);
    case UDATA2:
        return base + read_fixed(reader, 2);
    case SDATA2:
        return base + (uintptr_t)(int16_t)read_fixed(reader, 2);
    case UDATA4:
        return base + read_fixed(reader, 4);
    case SDATA4:
        return base + (uintptr_t)(int32_t)read_fixed(reader, 4);
    default:
        return base + read_fixed(reader, 8);
    }
}

/* Where the entries of a table lie. Those of .eh_frame are in the module, and those of .debug_frame in a copy. */
struct source {
    struct mt_range memory;
    bool is_debug_frame;
    /* What to add to the addresses in the entries. */
    uintptr_t bias;
};

static bool source_has(const struct source *source, uintptr_t start, size_t bytes) {
    if (source->is_debug_frame)
        return mt_within(source->memory, start) && bytes <= source->memory.end - start;
    return mt_module_has(source->memory, start, bytes);
}

/* Returns the body of the length-prefixed entry at start. It is empty if the entry cannot be read. */
static struct reader open_entry(const struct source *source, uintptr_t start) {
    struct reader reader = {(const uint8_t *)start, (const uint8_t *)start + 4};
    uint64_t length = source_has(source, start, 4) ? read_fixed(&reader, 4) : 0;
    return (struct reader){reader.at, reader.at + (length && source_has(source, start + 4, length) ? length : 0)};
}

static bool read_common_entry(const struct source *source, uintptr_t start, struct common_entry *entry) {
    struct reader reader = open_entry(source, start);
    uint64_t id = read_fixed(&reader, 4), version = read_fixed(&reader, 1);
    const uint8_t *augmentation = reader.at;
    while (read_fixed(&reader, 1))
        continue;
    if (reader.at == reader.end || id != (source->is_debug_frame ? UINT32_MAX : 0) ||
        (version != 1 && version != 3 && version != 4) || (*augmentation && *augmentation != 'z'))
        return false;
    /* Version 4 adds the sizes of an address and of a segment selector. */
    if (version == 4 && read_fixed(&reader, 2) != sizeof(uintptr_t))
        return false;
    *entry = (struct common_entry){.has_augmentation_data = *augmentation == 'z'};
    entry->code_alignment = read_unsigned(&reader);
    entry->data_alignment = read_leb(&reader, true);
    if (read_unsigned(&reader) != MT_RETURN)
        return false;
    struct reader data = entry->has_augmentation_data ? read_block(&reader) : reader;
    for (const uint8_t *letter = augmentation; *letter; letter++) {
        if (*letter == 'R')
            entry->pointer_encoding = (uint8_t)read_fixed(&data, 1);
        else if (*letter == 'P')
            read_pointer(&data, (uint8_t)read_fixed(&data, 1));
        else if (*letter == 'L')
            read_fixed(&data, 1);
        else if (*letter == 'S')
            entry->is_signal_frame = true;
    }
    entry->instructions = reader;
    return true;
}

/* A function's own entry (FDE). */
struct function_entry {
    struct common_entry common;
    uintptr_t start, bytes;
    struct reader instructions;
};

static bool read_function_entry(const struct source *source, uintptr_t start, struct function_entry *entry) {
    struct reader reader = open_entry(source, start);
    uintptr_t here = (uintptr_t)reader.at, link = read_fixed(&reader, 4);
    uintptr_t common = source->is_debug_frame ? source->memory.start + link : here - link;
    if (reader.at == reader.end || !read_common_entry(source, common, &entry->common))
        return false;
    entry->start = read_pointer(&reader, entry->common.pointer_encoding) + source->bias;
    entry->bytes = read_pointer(&reader, entry->common.pointer_encoding & FORMAT_MASK);
    if (entry->common.has_augmentation_data)
        read_block(&reader);
    entry->instructions = reader;
    return true;
}

static void set_column(struct mt_row *row, uint64_t column, enum mt_saving saving, int64_t offset) {
    if (column >= MT_COLUMNS)
        return;
    row->saving[column] = offset == (int16_t)offset ? saving : MT_UNSUPPORTED;
    row->offset[column] = (int16_t)offset;
}

static void set_cfa(struct mt_row *row, uint64_t base, int64_t offset) {
    row->cfa_register = base < MT_COLUMNS && offset == (int32_t)offset ? (uint8_t)base : NO_REGISTER;
    row->cfa_offset = (int32_t)offset;
    row->cfa_indirect = false;
}

/* In a function that calls others, compilers use only one form of expression for the CFA: *(fp + offset). */
static void set_cfa_by_expression(struct mt_row *row, struct reader expression) {
    uint64_t base = read_fixed(&expression, 1) - OP_BREG0;
    int64_t offset = read_signed(&expression);
    bool understood = read_fixed(&expression, 1) == OP_DEREF && expression.at == expression.end;
    set_cfa(row, understood ? base : NO_REGISTER, offset);
    row->cfa_indirect = true;
}

static void set_column_by_expression(struct mt_row *row, uint64_t column, struct reader expression) {
    bool from_fp = read_fixed(&expression, 1) == OP_BREG0 + MT_FP;
    int64_t offset = read_signed(&expression);
    set_column(row, column, from_fp && expression.at == expression.end ? MT_AT_FP : MT_UNSUPPORTED, offset);
}

/* The state of the interpreter of an entry's instructions. */
struct machine {
    const struct common_entry *common;
    struct mt_row *row;
    struct mt_row initial, remembered[MAX_REMEMBERED];
    unsigned remembered_count;
    uintptr_t location;
};

/* Executes an instruction whose first operand is a column. */
static bool change_column(struct machine *machine, uint8_t instruction, uint64_t column, struct reader *reader) {
    struct mt_row *row = machine->row;
    uint64_t factor = machine->common->data_alignment;
    switch (instruction) {
    case OFFSET_EXTENDED:
    case OFFSET_EXTENDED_SF:
        set_column(row, column, MT_AT_CFA, (int64_t)(read_leb(reader, instruction == OFFSET_EXTENDED_SF) * factor));
        return true;
    case RESTORE_EXTENDED:
        if (column < MT_COLUMNS)
            set_column(row, column, machine->initial.saving[column], machine->initial.offset[column]);
        return true;
    case UNDEFINED:
    case SAME_VALUE:
        set_column(row, column, instruction == UNDEFINED ? MT_UNDEFINED : MT_UNCHANGED, 0);
        return true;
    case EXPRESSION:
        set_column_by_expression(row, column, read_block(reader));
        return true;
    case REGISTER:
    case VAL_OFFSET:
    case VAL_OFFSET_SF:
        read_unsigned(reader);
        set_column(row, column, MT_UNSUPPORTED, 0);
        return true;
    case VAL_EXPRESSION:
        read_block(reader);
        set_column(row, column, MT_UNSUPPORTED, 0);
        return true;
    case DEF_CFA:
        set_cfa(row, column, (int64_t)read_unsigned(reader));
        return true;
    case DEF_CFA_SF:
        set_cfa(row, column, (int64_t)(read_leb(reader, true) * factor));
        return true;
    case DEF_CFA_REGISTER:
        set_cfa(row, column, row->cfa_offset);
        return true;
    default:
        return false;
    }
}

static bool execute(struct machine *machine, struct reader *reader) {
    struct mt_row *row = machine->row;
    uint8_t instruction = (uint8_t)read_fixed(reader, 1), operand = instruction & 0x3f;
    switch (instruction >= ADVANCE ? instruction & 0xc0 : instruction) {
    case NOP:
        return true;
    case ADVANCE:
        machine->location += operand * machine->common->code_alignment;
        return true;
    case ADVANCE_1:
    case ADVANCE_2:
    case ADVANCE_4:
        machine->location += read_fixed(reader, 1U << (instruction - ADVANCE_1)) * machine->common->code_alignment;
        return true;
    case OFFSET:
        return change_column(machine, OFFSET_EXTENDED, operand, reader);
    case RESTORE:
        return change_column(machine, RESTORE_EXTENDED, operand, reader);
    case REMEMBER_STATE:
        if (machine->remembered_count == MAX_REMEMBERED)
            return false;
        machine->remembered[machine->remembered_count++] = *row;
        return true;
    case RESTORE_STATE:
        if (machine->remembered_count == 0)
            return false;
        *row = machine->remembered[--machine->remembered_count];
        return true;
    case DEF_CFA_OFFSET:
        set_cfa(row, row->cfa_register, (int64_t)read_unsigned(reader));
        return true;
    case DEF_CFA_OFFSET_SF:
        set_cfa(row, row->cfa_register, (int64_t)(read_leb(reader, true) * machine->common->data_alignment));
        return true;
    case DEF_CFA_EXPRESSION:
        set_cfa_by_expression(row, read_block(reader));
        return true;
    case GNU_ARGS_SIZE:
        read_unsigned(reader);
        return true;
    default:
        return change_column(machine, instruction, read_unsigned(reader), reader);
    }
}

static bool run_until(struct machine *machine, struct reader reader, uintptr_t address) {
    while (reader.at < reader.end && machine->location <= address)
        if (!execute(machine, &reader))
            return false;
    return true;
}

static enum mt_lookup read_row(const struct source *source, uintptr_t start, uintptr_t address, struct mt_row *row) {
    struct function_entry entry;
    if (!read_function_entry(source, start, &entry))
        return MT_ROW_UNUSABLE;
    if (address - entry.start >= entry.bytes)
        return MT_ROW_MISSING;
    *row = (struct mt_row){.cfa_register = NO_REGISTER, .is_signal_frame = entry.common.is_signal_frame};
    struct machine machine = {.common = &entry.common, .row = row, .location = entry.start};
    if (row->is_signal_frame)
        return MT_ROW_FOUND;
    if (!run_until(&machine, entry.common.instructions, address))
        return MT_ROW_UNUSABLE;
    machine.initial = *row;
    bool understood = run_until(&machine, entry.instructions, address) && row->cfa_register != NO_REGISTER;
    row->offset_in_function = (uint32_t)(address - entry.start);
    return understood ? MT_ROW_FOUND : MT_ROW_UNUSABLE;
}

/* ---- Indexes ---- */

struct index {
    uintptr_t functions;
    size_t count;
    /* What the two offsets of each function count from. */
    uintptr_t code_base, entry_base;
};

/* Reads the row from the entry of the last function that starts at or before the address. */
static enum mt_lookup search(const struct source *source, struct index index, uintptr_t address, struct mt_row *row) {
    const struct mt_indexed_function *functions = (const void *)index.functions, *last = NULL;
    for (size_t low = 0, high = index.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (!source->is_debug_frame && !source_has(source, (uintptr_t)&functions[middle], sizeof *functions))
            return MT_ROW_UNUSABLE;
        if (index.code_base + (uintptr_t)functions[middle].start <= address) {
            last = &functions[middle];
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return last ? read_row(source, index.entry_base + (uintptr_t)last->entry, address, row) : MT_ROW_MISSING;
}

enum mt_lookup mt_find_row(struct mt_range module, const uint8_t *frame_index, uintptr_t address, struct mt_row *row) {
    enum { MIN_HEADER_BYTES = 8, MAX_HEADER_BYTES = 20 };
    const struct source source = {.memory = module};
    uintptr_t base = (uintptr_t)frame_index;
    if (!frame_index)
        return MT_ROW_MISSING;
    if (!source_has(&source, base, MIN_HEADER_BYTES) || frame_index[0] != 1)
        return MT_ROW_UNUSABLE;
    if (frame_index[3] == OMITTED)
        return MT_ROW_MISSING;
    if (frame_index[3] != (DATA_RELATIVE | SDATA4) || !source_has(&source, base, MAX_HEADER_BYTES))
        return MT_ROW_UNUSABLE;
    struct reader reader = {frame_index + 4, frame_index + MAX_HEADER_BYTES};
    read_pointer(&reader, frame_index[1]);
    size_t count = read_pointer(&reader, frame_index[2]);
    if ((uintptr_t)reader.at % _Alignof(struct mt_indexed_function))
        return MT_ROW_UNUSABLE;
    return search(&source, (struct index){(uintptr_t)reader.at, count, base, base}, address, row);
}

static struct source source_of(const struct mt_debug_frame *table) {
    return (struct source){table->section, true, table->load_bias};
}

enum mt_lookup mt_find_debug_row(const struct mt_debug_frame *table, uintptr_t address, struct mt_row *row) {
    const struct source source = source_of(table);
    struct index index = {(uintptr_t)table->functions, table->count, table->module.start, table->section.start};
    return search(&source, index, address, row);
}

/* This is Shell's sort, because libc's qsort allocates. */
static void sort_functions(struct mt_indexed_function *functions, size_t count) {
    for (size_t gap = count; gap > 1;) {
        gap = gap < 5 ? 1 : gap * 5 / 11;
        for (size_t i = gap; i < count; i++) {
            struct mt_indexed_function moved = functions[i];
            size_t at = i;
            for (; at >= gap && functions[at - gap].start > moved.start; at -= gap)
                functions[at] = functions[at - gap];
            functions[at] = moved;
        }
    }
}

void mt_index_debug_frame(struct mt_debug_frame *table) {
    const struct source source = source_of(table);
    size_t room = mt_max_functions(table->section.end - table->section.start);
    table->count = 0;
    for (uintptr_t at = table->section.start; table->count < room;) {
        struct reader body = open_entry(&source, at);
        struct function_entry entry;
        if (body.at == body.end)
            break;
        /* The entry of a function that the linker has discarded remains, with the address 0. */
        if (read_function_entry(&source, at, &entry) && entry.bytes && entry.start != table->load_bias &&
            mt_within(table->module, entry.start))
            table->functions[table->count++] = (struct mt_indexed_function){
                (int32_t)(entry.start - table->module.start), (int32_t)(at - table->section.start)};
        at = (uintptr_t)body.end;
    }
    sort_functions(table->functions, table->count);
}
