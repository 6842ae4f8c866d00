/* The x86-64 side of arch_code.h. */
#include <string.h>

#include "arch_code.h"

/* ---- Instructions ---- */

enum { REX_B = 1, REX_R = 4, REX_W = 8, ESCAPED = 0x100, RSP = 4, RBP = 5 };

struct instruction {
    const uint8_t *end;
    /* ESCAPED times the number of the opcode map, plus the opcode's byte. */
    unsigned opcode;
    /* `repeat` is the prefix 0xf2 or 0xf3, or 0. */
    uint8_t rex, modrm, repeat;
    bool has_modrm, is_narrow, has_vex;
    size_t immediate_bytes;
};

/* What follows each one-byte opcode: nothing (.), or an immediate of a byte (b), a word (w), four bytes (r), an address
 * (a), or the operand's size up to four (z) or eight bytes (v). m is a ModRM byte; M and Z add the immediates b and z
 * to it, and g adds one for `test` alone. p is a prefix, and x is nothing that a compiler emits. */
static const char plain_forms[] = "mmmmbzxxmmmmbzxx"
                                  "mmmmbzxxmmmmbzxx"
                                  "mmmmbzpxmmmmbzpx"
                                  "mmmmbzpxmmmmbzpx"
                                  "pppppppppppppppp"
                                  "................"
                                  "xxxmppppzZbM...."
                                  "bbbbbbbbbbbbbbbb"
                                  "MZxMmmmmmmmmmmmm"
                                  "..........x....."
                                  "aaaa....bz......"
                                  "bbbbbbbbvvvvvvvv"
                                  "MMw.xxMZx.w..bx."
                                  "mmmmxxx.mmmmmmmm"
                                  "bbbbbbbbrrxb...."
                                  "p.pp..gg......mm";

/* The same for the opcodes that follow 0x0f. */
static const char escaped_forms[] = "mmmmx.....x.xm.x"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmxxxxmmmmmmmm"
                                    "......x.xxxxxxxx"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "MMMMmmm.mmmmmmmm"
                                    "rrrrrrrrrrrrrrrr"
                                    "mmmmmmmmmmmmmmmm"
                                    "...mMmxx...mMmmm"
                                    "mmmmmmmmmmMmmmmm"
                                    "mmMmMMMm........"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm";

/* Skips an escape or a VEX or EVEX prefix, and returns the number of the opcode map that it selects. */
static unsigned read_map(const uint8_t **at) {
    const uint8_t *code = *at;
    switch (code[0]) {
    case 0x0f:
        *at += code[1] == 0x38 || code[1] == 0x3a ? 2 : 1;
        return code[1] == 0x38 ? 2 : code[1] == 0x3a ? 3 : 1;
    case 0xc5:
        *at += 2;
        return 1;
    case 0xc4:
    case 0x62:
        *at += code[0] == 0xc4 ? 3 : 4;
        return code[1] & 7;
    default:
        return 0;
    }
}

/* Returns the length of a ModRM byte together with its index byte and displacement. */
static size_t operand_bytes(const uint8_t *modrm) {
    unsigned mode = *modrm >> 6, base = *modrm & 7;
    bool has_index = mode != 3 && base == 4, has_no_base = mode == 0 && (has_index ? modrm[1] & 7U : base) == 5;
    return 1U + has_index + (mode == 1 ? 1U : mode == 2 || has_no_base ? 4U : 0U);
}

static unsigned extension(const struct instruction *instruction) {
    return instruction->modrm >> 3 & 7;
}

static size_t immediate_bytes(const struct instruction *instruction, char form) {
    size_t sized = instruction->is_narrow && !(instruction->rex & REX_W) ? 2 : 4;
    switch (form) {
    case 'b':
    case 'M':
        return 1;
    case 'w':
        return 2;
    case 'r':
        return 4;
    case 'a':
        return 8;
    case 'z':
    case 'Z':
        return sized;
    case 'v':
        return instruction->rex & REX_W ? 8 : sized;
    case 'g':
        return extension(instruction) > 1 ? 0 : instruction->opcode & 1 ? sized : 1;
    default:
        return 0;
    }
}

/* Decodes an instruction that must end at or before `limit`. It may read MT_CODE_MARGIN bytes past that. */
static bool decode(const uint8_t *at, const uint8_t *limit, struct instruction *instruction) {
    *instruction = (struct instruction){0};
    for (; at < limit && plain_forms[*at] == 'p'; at++) {
        instruction->is_narrow |= *at == 0x66;
        instruction->repeat = (*at | 1) == 0xf3 ? *at : instruction->repeat;
        instruction->rex = *at >> 4 == 4 ? *at : 0;
    }
    instruction->has_vex = *at == 0xc4 || *at == 0xc5 || *at == 0x62;
    unsigned map = read_map(&at);
    char form = map == 0 ? plain_forms[*at] : map == 1 ? escaped_forms[*at] : map == 3 ? 'M' : 'm';
    instruction->opcode = map * ESCAPED + *at++;
    instruction->has_modrm = form == 'm' || form == 'M' || form == 'Z' || form == 'g';
    if (instruction->has_modrm) {
        instruction->modrm = *at;
        at += operand_bytes(at);
    }
    instruction->immediate_bytes = immediate_bytes(instruction, form);
    instruction->end = at + instruction->immediate_bytes;
    return form != 'x' && instruction->end <= limit;
}

/* What an instruction means for the frame and for the flow of control. */
enum effect { OTHER, PADDING, CALL, BRANCH, JUMP, INDIRECT_JUMP, STOP, PUSH, MOVES_SP, RESTORES_FP };

static enum effect effect_of(const struct instruction *instruction) {
    /* The registers that the ModRM byte names. The first operand is -1 if it is in memory. */
    int operand = instruction->modrm >= 0xc0 ? (instruction->modrm & 7) + (instruction->rex & REX_B ? 8 : 0) : -1;
    int other_operand = (int)extension(instruction) + (instruction->rex & REX_R ? 8 : 0);
    switch (instruction->opcode) {
    case 0x90:
    case ESCAPED + 0x1f:
        return PADDING;
    case 0xe8:
        return CALL;
    case 0x70 ... 0x7f:
    case ESCAPED + 0x80 ... ESCAPED + 0x8f:
        return BRANCH;
    case 0xe9:
    case 0xeb:
        return JUMP;
    case 0xff:
        return (const enum effect[8]){[2] = CALL, [4] = INDIRECT_JUMP, [6] = PUSH}[extension(instruction)];
    case 0xc2: /* ret */
    case 0xc3:
    case 0xcc:           /* int3 */
    case 0xf4:           /* hlt */
    case ESCAPED + 0x0b: /* ud2 */
        return STOP;
    case 0x50 ... 0x57:
    case 0x68:
    case 0x6a:
        return PUSH;
    case 0x81: /* Arithmetic with a constant. */
    case 0x83:
        return operand == RSP ? MOVES_SP : OTHER;
    case 0x8d: /* lea */
        return other_operand == RSP ? MOVES_SP : OTHER;
    case 0x89: /* mov, as __builtin_longjmp uses to load %rbp. */
        return operand == RBP ? RESTORES_FP : OTHER;
    case 0x8b:
        return other_operand == RBP ? RESTORES_FP : OTHER;
    case 0x5d: /* pop %rbp */
    case 0xc9: /* leave */
        return instruction->rex & REX_B ? OTHER : RESTORES_FP;
    default:
        return OTHER;
    }
}

static const uint8_t *target_of(const struct instruction *branch) {
    int32_t distance = (int8_t)branch->end[-1];
    if (branch->immediate_bytes == sizeof distance)
        memcpy(&distance, branch->end - sizeof distance, sizeof distance);
    return branch->end + distance;
}

static bool pushes(const struct instruction *instruction, unsigned number) {
    return instruction->opcode == 0x50 + number % 8 && (instruction->rex & REX_B) == number / 8;
}

static bool addresses_by_fp(const struct instruction *instruction) {
    unsigned mode_and_base = instruction->modrm & 0xc7;
    return instruction->opcode < ESCAPED && !(instruction->rex & REX_B) &&
           (mode_and_base == 0x45 || mode_and_base == 0x85);
}

bool mt_follows_call(uintptr_t address) {
    enum { SHORTEST = 2, LONGEST = 7 };
    const uint8_t *end = (const uint8_t *)address;
    struct instruction call;
    for (int length = SHORTEST; length <= LONGEST; length++)
        if (decode(end - length, end, &call) && call.end == end && effect_of(&call) == CALL)
            return true;
    return false;
}

bool mt_is_signal_return(uintptr_t address) {
    /* mov $15, %rax or %eax; syscall */
    return memcmp((const void *)address, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9) == 0 ||
           memcmp((const void *)address, "\xb8\x0f\0\0\0\x0f\x05", 7) == 0;
}

/* ---- Frames ---- */

/* Compilers put other instructions between those of a prologue, but not more than this many bytes of them. */
enum { MAX_GAP = 48, PUSH_RBP = 0x50 + RBP, SET_FP_BYTES = 3 };

static bool is_set_fp(const uint8_t *code) {
    return code[0] == 0x48 && ((code[1] == 0x89 && code[2] == 0xe5) || (code[1] == 0x8b && code[2] == 0xec));
}

/* Tells whether the code runs straight from one place to the other, and leaves the stack alone. */
static bool runs_straight(const uint8_t *from, const uint8_t *to) {
    struct instruction instruction;
    for (; from < to; from = instruction.end)
        if (!decode(from, to, &instruction) || effect_of(&instruction) != OTHER)
            return false;
    return true;
}

/* Returns the `push %rbp` that belongs to a `mov %rsp, %rbp`, or NULL. A function without a frame pointer may have both
 * as well, to point to a variable, but then it makes room for the variable between them. */
static const uint8_t *find_push(const uint8_t *lowest, const uint8_t *set_fp) {
    for (const uint8_t *push = set_fp - 1; push > lowest && set_fp - push <= MAX_GAP; push--) {
        bool follows_push_or_prefix = push[-1] >> 3 == 0x50 >> 3 || push[-1] == 0x41;
        if (*push == PUSH_RBP && !follows_push_or_prefix && runs_straight(push + 1, set_fp))
            return push;
    }
    return NULL;
}

/* Tells whether the call that returns to `end` is in the same function as `at`, where the frame has just been set up.
 *
 * A function goes on at least as far as its branches reach. Past that point, it ends at a return or a jump, unless it
 * has a jump table. It may also end at a call that never returns. Where that is in doubt, what comes next decides:
 * another function would have to move the stack pointer before it could make a call or use %rbp. */
static bool stays_in_function(const uint8_t *at, const uint8_t *end) {
    const uint8_t *reach = at;
    bool has_table = false, in_doubt = false, in_epilogue = false;
    enum effect effect = OTHER;
    for (struct instruction instruction; at < end; at = instruction.end) {
        if (!decode(at, end, &instruction))
            return false;
        bool follows_call = effect == CALL;
        effect = effect_of(&instruction);
        in_doubt |= follows_call && reach < at && (effect == PADDING || (uintptr_t)at % 16 == 0);
        if (pushes(&instruction, RBP) || (in_doubt && (effect == PUSH || effect == MOVES_SP)))
            return false;
        in_doubt &= effect != CALL && !addresses_by_fp(&instruction);
        in_epilogue |= effect == RESTORES_FP;
        /* A jump from an epilogue is a tail call. */
        if ((effect == BRANCH || effect == JUMP) && !in_epilogue && target_of(&instruction) > reach)
            reach = target_of(&instruction);
        has_table |= effect == INDIRECT_JUMP && !in_epilogue;
        if (effect != JUMP && effect != INDIRECT_JUMP && effect != STOP)
            continue;
        in_epilogue = false;
        in_doubt |= reach < instruction.end;
        if (reach < instruction.end && !has_table)
            return false;
    }
    return effect == CALL && !in_epilogue;
}

/* To realign its stack, GCC may keep the caller's stack pointer in a register, copy the return address by
 * `push -8(REGISTER)`, and save the register after the frame pointer. Returns the register's number, or 0. */
static unsigned find_realigning_register(const uint8_t *lowest, const uint8_t *push) {
    for (const uint8_t *copy = push - 4; copy >= lowest && push - copy <= MAX_GAP; copy--)
        if (copy[0] == 0x41 && copy[1] == 0xff && copy[2] >> 3 == 0x70 >> 3 && copy[3] == 0xf8 &&
            runs_straight(copy + 4, push))
            return 8 + (copy[2] & 7U);
    return 0;
}

/* Returns how far below the frame pointer the prologue saves a register, or 0 if it does not. */
static int saved_depth(const uint8_t *at, const uint8_t *end, unsigned number) {
    int depth = 0;
    for (struct instruction instruction; at < end && decode(at, end, &instruction); at = instruction.end) {
        enum effect effect = effect_of(&instruction);
        if (effect != PUSH && effect != OTHER)
            break;
        depth += effect == PUSH ? 8 : 0;
        if (pushes(&instruction, number))
            return depth;
    }
    return 0;
}

bool mt_find_frame_setup(uintptr_t lowest, uintptr_t address, struct mt_frame_setup *setup) {
    const uint8_t *first = (const uint8_t *)lowest, *end = (const uint8_t *)address;
    for (const uint8_t *at = end - SET_FP_BYTES; at > first; at--) {
        const uint8_t *push = is_set_fp(at) ? find_push(first, at) : NULL;
        if (!push)
            continue;
        unsigned realigning = find_realigning_register(first, push);
        setup->realigned_depth = realigning ? saved_depth(at + SET_FP_BYTES, end, realigning) : 0;
        return (!realigning || setup->realigned_depth) && stays_in_function(at + SET_FP_BYTES, end);
    }
    return false;
}

/* Reads the four bytes that end an instruction, and returns where they begin. */
static const uint8_t *read_last_operand(uintptr_t end, int32_t *operand) {
    const uint8_t *at = (const uint8_t *)end - sizeof *operand;
    memcpy(operand, at, sizeof *operand);
    return at;
}

uintptr_t mt_address_called_before(uintptr_t end) {
    enum { CALL = 0xe8 };
    int32_t operand;
    return read_last_operand(end, &operand)[-1] == CALL ? end + (uintptr_t)operand : 0;
}

uintptr_t mt_address_loaded_before(uintptr_t end) {
    enum { LEA = 0x8d, MODRM_WITHOUT_REGISTER = 0xc7, RIP_RELATIVE = 0x05, MOV_IMMEDIATE = 0xb8 };
    int32_t operand;
    const uint8_t *at = read_last_operand(end, &operand);
    if (at[-2] == LEA && (at[-1] & MODRM_WITHOUT_REGISTER) == RIP_RELATIVE)
        return end + (uintptr_t)operand;
    return (at[-1] & ~7) == MOV_IMMEDIATE ? (uint32_t)operand : 0;
}

/* ---- Accesses ---- */

static size_t word_bytes(const struct instruction *instruction) {
    return instruction->rex & REX_W ? 8 : instruction->is_narrow ? 2 : 4;
}

/* Returns the size of the memory that an instruction touches, or 0 if this does not know it. */
static size_t accessed_bytes(const struct instruction *instruction) {
    switch (instruction->opcode) {
    case 0x00 ... 0x3b: /* Arithmetic, mov and movs. The lowest bit chooses between a byte and a word. */
    case 0x80 ... 0x8b:
    case 0xa4 ... 0xaf:
    case 0xc6 ... 0xc7:
    case 0xf6 ... 0xf7:
    case 0xfe:
        return instruction->opcode & 1 ? word_bytes(instruction) : 1;
    case 0x63: /* movsxd */
        return 4;
    case ESCAPED + 0xb6: /* movzx and movsx */
    case ESCAPED + 0xb7:
    case ESCAPED + 0xbe:
    case ESCAPED + 0xbf:
        return 1 + (instruction->opcode & 1);
    case ESCAPED + 0x10 ... ESCAPED + 0x11: /* Moves and arithmetic of a float, a double or a vector of them. */
    case ESCAPED + 0x28 ... ESCAPED + 0x29:
    case ESCAPED + 0x58 ... ESCAPED + 0x59:
    case ESCAPED + 0x5c ... ESCAPED + 0x5f:
        return instruction->repeat == 0xf3 ? 4 : instruction->repeat ? 8 : 16;
    case ESCAPED + 0x6f: /* movdqa and movdqu */
    case ESCAPED + 0x7f:
        return instruction->repeat || instruction->is_narrow ? 16 : 8;
    default:
        return 0;
    }
}

static bool is_string_move(const struct instruction *instruction) {
    return (instruction->opcode | 1) == 0xa5 || (instruction->opcode | 1) == 0xab;
}

static bool has_memory_operand(const struct instruction *instruction) {
    bool is_lea = instruction->opcode == 0x8d;
    return is_string_move(instruction) ||
           (instruction->has_modrm && instruction->modrm < 0xc0 && !is_lea && effect_of(instruction) != PADDING);
}

/* An instruction that reads before it writes counts as a read. */
static bool stores(const struct instruction *instruction, const struct mt_sampled_registers *registers,
                   uintptr_t address) {
    switch (instruction->opcode) {
    case 0xa4 ... 0xa5: /* movs has two operands, and has just passed the address with one of them. */
        return registers->destination - address < registers->source - address;
    case 0x88 ... 0x89:
    case 0xaa ... 0xab:
    case 0xc6 ... 0xc7:
    case ESCAPED + 0x11:
    case ESCAPED + 0x13:
    case ESCAPED + 0x17:
    case ESCAPED + 0x29:
    case ESCAPED + 0x7f:
    case ESCAPED + 0xd6:
        return true;
    case ESCAPED + 0x7e: /* movd, or with the prefix a load by movq. */
        return !instruction->repeat;
    default:
        return false;
    }
}

bool mt_find_watched_access(uintptr_t function, const struct mt_sampled_registers *registers, uintptr_t address,
                            struct mt_access *access) {
    enum { MAX_FUNCTION_BYTES = 1 << 18, MAX_STRING_MOVE_BYTES = 3, XMM_BYTES = 16 };
    const uint8_t *pc = (const uint8_t *)registers->pc;
    struct instruction last = {.end = (const uint8_t *)function};
    while (last.end < pc)
        if (pc - last.end > MAX_FUNCTION_BYTES || !decode(last.end, pc, &last))
            return false;
    /* A repeated instruction may be interrupted before its end. */
    if (!has_memory_operand(&last) && !(decode(pc, pc + MAX_STRING_MOVE_BYTES, &last) && is_string_move(&last)))
        return false;
    size_t bytes = accessed_bytes(&last);
    *access =
        (struct mt_access){(uintptr_t)last.end, bytes, bytes ? bytes : XMM_BYTES, stores(&last, registers, address)};
    /* With a VEX prefix it may have a mask, and some processors raise a hit for the bytes that this leaves out. */
    return !last.has_vex;
}
