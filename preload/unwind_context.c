#include "unwind_context.h"

#include <string.h>

#include "libc_next.h"
#include "unwind_rows.h"

enum { MAX_FRAMES = 1 << 20 };

static const int callee_saved[] = {MT_CALLEE_SAVED_COLUMNS};

/* A frame with all its known registers. This walk is rare, so it uses no cache. */
struct cursor {
    uintptr_t registers[MT_COLUMNS];
    uintptr_t readable_page;
    bool crossed_signal;
};

static bool read_word(struct cursor *cursor, uintptr_t address, uintptr_t *word) {
    uintptr_t page = address / mt_page_size();
    if (address % 8 || (page != cursor->readable_page && !mt_readable(address)))
        return false;
    cursor->readable_page = page;
    *word = *(const uintptr_t *)address;
    return true;
}

static void load_interrupted(struct cursor *cursor, const ucontext_t *interrupted) {
    for (int column = 0; column < MT_COLUMNS; column++)
        cursor->registers[column] = *mt_saved_register(interrupted, column);
    cursor->registers[MT_RETURN]++; /* step_out subtracts one, as it must for a return address. */
}

/* Moves to the caller's frame, and restores every callee-saved register. If it fails, the cursor stays where it was. */
static bool step_out(struct cursor *cursor) {
    const uintptr_t *now = cursor->registers, pc = now[MT_RETURN];
    struct mt_module module;
    struct mt_row row;
    if (pc == mt_coroutine_end || !mt_find_module(pc - 1, &module) || !mt_find_any_row(&module, pc, &row))
        return false;
    if (row.is_signal_frame) {
        if (!mt_readable(now[MT_SP]) || !mt_readable(now[MT_SP] + MT_SIGNAL_FRAME_BYTES))
            return false;
        cursor->crossed_signal = true;
        load_interrupted(cursor, mt_signal_context(now[MT_SP]));
        return true;
    }
    struct cursor caller = *cursor;
    uintptr_t cfa = now[row.cfa_register] + (uintptr_t)row.cfa_offset;
    if ((row.cfa_indirect && !read_word(&caller, cfa, &cfa)) || row.saving[MT_RETURN] != MT_AT_CFA)
        return false;
    /* A caller's frame lies above, except where this library has switched stacks. */
    if (cfa <= now[MT_SP] && !mt_within(mt_layout.library, pc))
        return false;
    for (int column = 0; column < MT_COLUMNS; column++) {
        uintptr_t base = row.saving[column] == MT_AT_CFA ? cfa : row.saving[column] == MT_AT_FP ? now[MT_FP] : 0;
        if (base && !read_word(&caller, base + (uintptr_t)row.offset[column], &caller.registers[column]))
            return false;
    }
    caller.registers[MT_SP] = cfa;
    *cursor = caller;
    return true;
}

/* Tells whether there may be live frames below the stack pointer. That happens when the stack of a coroutine or of a
 * signal handler is an array in one of the thread's own frames. */
static bool may_have_frames_below(struct cursor cursor) {
    uintptr_t first = cursor.registers[MT_SP];
    for (int frames = 0; frames < MAX_FRAMES && step_out(&cursor); frames++)
        if (cursor.registers[MT_SP] < first)
            return true;
    return cursor.registers[MT_RETURN] == mt_coroutine_end;
}

static bool is_in(const struct cursor *cursor, struct mt_range code) {
    return mt_within(code, cursor->registers[MT_RETURN]);
}

static bool is_in_function(const struct cursor *cursor, const char *name) {
    return cursor->registers[MT_RETURN] - (uintptr_t)mt_symbol_in(mt_libc, name) <= MT_EXIT_CODE_BYTES;
}

/* If main has returned, moves to the outermost frame, because libc's start-up frames hold nothing of the program's. */
static void leave_start_frames(struct cursor *cursor) {
    struct cursor outer = *cursor;
    for (int frames = 1; frames < MT_START_FRAMES && is_in(&outer, mt_layout.libc) && step_out(&outer);)
        frames++;
    struct cursor beyond = outer;
    if (!outer.crossed_signal && !step_out(&beyond))
        *cursor = outer;
}

static void leave(struct cursor *cursor, struct mt_range code) {
    while (is_in(cursor, code) && step_out(cursor))
        continue;
}

/* If one of the innermost frames is that of exit or quick_exit, moves to the function that called it. */
static bool leave_exit(struct cursor *cursor, int max_frames) {
    struct cursor outer = *cursor;
    for (int frames = 0; frames < max_frames && is_in(&outer, mt_layout.libc) && !outer.crossed_signal; frames++) {
        bool is_exit = is_in_function(&outer, "exit") || is_in_function(&outer, "quick_exit");
        if (!step_out(&outer))
            return false;
        if (is_exit) {
            *cursor = outer;
            leave(cursor, mt_layout.library);
            leave_start_frames(cursor);
            return true;
        }
    }
    return false;
}

/* If the cursor is in this library, or in a function of libc's that it has called, moves to the program's frame. */
static bool leave_library(struct cursor *cursor) {
    struct cursor outer = *cursor;
    leave(&outer, mt_layout.libc);
    if (!is_in(&outer, mt_layout.library) || outer.crossed_signal)
        return false;
    *cursor = outer;
    leave(cursor, mt_layout.library);
    leave_exit(cursor, MAX_FRAMES);
    return true;
}

static void describe(struct mt_context *context, const struct cursor *cursor) {
    *context = (struct mt_context){
        .thread_pointer = mt_thread_pointer(),
        .stack_pointer = cursor->registers[MT_SP],
        .whole_stack = may_have_frames_below(*cursor),
        .tid = mt_gettid(),
    };
}

/* Describes a frame that is in a call, across which only the callee-saved registers keep their values. */
static void describe_call(struct mt_context *context, const struct cursor *cursor) {
    describe(context, cursor);
    for (size_t i = 0; i < mt_count(callee_saved); i++)
        context->registers[i] = cursor->registers[callee_saved[i]];
}

void mt_describe_caller(struct mt_context *context) {
    struct cursor cursor = {0};
    mt_capture_registers(cursor.registers);
    leave(&cursor, mt_layout.library);
    leave_exit(&cursor, MAX_FRAMES);
    describe_call(context, &cursor);
}

static bool waits_in_libc(const ucontext_t *interrupted) {
    return mt_within(mt_layout.libc, *mt_saved_register(interrupted, MT_RETURN)) && mt_is_in_system_call(interrupted);
}

void mt_describe_interrupted(struct mt_context *context, const ucontext_t *interrupted, bool waits_to_exit) {
    /* The wait for a lock, the function that runs the exit handlers, and exit. */
    enum { EXIT_LOCK_FRAMES = 3 };
    struct cursor cursor = {0};
    load_interrupted(&cursor, interrupted);
    bool waits = waits_in_libc(interrupted);
    if ((waits_to_exit && leave_library(&cursor)) || (waits && leave_exit(&cursor, EXIT_LOCK_FRAMES))) {
        describe_call(context, &cursor);
        return;
    }
    describe(context, &cursor);
    memcpy(context->registers, cursor.registers, sizeof context->registers);
    /* If the thread is waiting in libc, it got there by a call, across which the program cannot keep data in the red
     * zone or in the vector registers. */
    if (waits)
        return;
    context->pc = *mt_saved_register(interrupted, MT_RETURN);
    context->stack_pointer -= MT_RED_ZONE;
    mt_find_vector_registers(context, interrupted);
}

/* Moves to the frame that has called libc. Returns false if the thread has not come there by a call. */
static bool find_raiser(struct cursor *cursor, const ucontext_t *interrupted) {
    load_interrupted(cursor, interrupted);
    leave(cursor, mt_layout.libc);
    return waits_in_libc(interrupted) && !cursor->crossed_signal;
}

void mt_describe_raiser(struct mt_context *context, const ucontext_t *interrupted) {
    struct cursor cursor = {0};
    if (find_raiser(&cursor, interrupted))
        describe_call(context, &cursor);
    else
        mt_describe_interrupted(context, interrupted, false);
}

/* Returns the context of the innermost signal that the calling thread is handling, from `outside` outward, or NULL. */
static const ucontext_t *find_signal(uintptr_t outside, const ucontext_t *wanted) {
    struct cursor cursor = {0};
    mt_capture_registers(cursor.registers);
    bool has_begun = !outside;
    for (int frames = 0; frames < MAX_FRAMES; frames++) {
        uintptr_t sp = cursor.registers[MT_SP];
        has_begun |= sp == outside;
        cursor.crossed_signal = false;
        if (!step_out(&cursor))
            break;
        if (has_begun && cursor.crossed_signal && (!wanted || wanted == mt_signal_context(sp)))
            return mt_signal_context(sp);
    }
    return NULL;
}

bool mt_is_in_handler(const ucontext_t *interrupted) {
    return find_signal(0, interrupted);
}

void mt_leave_out_raise(struct mt_context *context) {
    const ucontext_t *interrupted = find_signal(context->stack_pointer, NULL);
    struct cursor raiser = {0};
    if (!interrupted || context->pc || !find_raiser(&raiser, interrupted))
        return;
    for (size_t i = 0; i < mt_count(callee_saved); i++)
        context->registers[mt_count(callee_saved) + i] = raiser.registers[callee_saved[i]];
    uintptr_t start = (uintptr_t)interrupted->uc_stack.ss_sp;
    struct mt_range alternate = {start, start + interrupted->uc_stack.ss_size};
    context->dead = (struct mt_range){(uintptr_t)interrupted, raiser.registers[MT_SP]};
    if (mt_within(alternate, context->dead.start) && !mt_within(alternate, context->dead.end)) {
        context->stack_pointer = context->dead.end;
        context->whole_stack = may_have_frames_below(raiser);
        context->dead.end = alternate.end;
    }
}

/* A call is known by its return address and the caller's stack pointer, so no other thread's can be mistaken for it. */
static MT_LARGE struct call { uintptr_t pc, sp; } remembered_calls[MT_MAX_FRAMES];

void mt_remember_calls(void) {
    struct cursor cursor = {0};
    mt_capture_registers(cursor.registers);
    for (size_t i = 0; i < mt_count(remembered_calls) && step_out(&cursor); i++)
        remembered_calls[i] = (struct call){cursor.registers[MT_RETURN], cursor.registers[MT_SP]};
}

static bool is_remembered(const struct cursor *cursor) {
    for (size_t i = 0; i < mt_count(remembered_calls) && remembered_calls[i].pc; i++)
        if (remembered_calls[i].pc == cursor->registers[MT_RETURN] &&
            remembered_calls[i].sp == cursor->registers[MT_SP])
            return true;
    return false;
}

struct mt_later_frames mt_find_later_frames(const struct mt_context *context) {
    struct mt_later_frames later = {0};
    struct cursor caller = {0};
    mt_capture_registers(caller.registers);
    bool has_begun = false;
    for (int frames = 0; frames < MAX_FRAMES && remembered_calls[0].pc && !context->whole_stack; frames++) {
        if (!has_begun && caller.registers[MT_SP] - context->stack_pointer <= MT_RED_ZONE)
            has_begun = true, caller.crossed_signal = false;
        struct cursor frame = caller;
        /* Beyond a signal, the thread may be on another stack. */
        if (!step_out(&caller) || (has_begun && caller.crossed_signal))
            break;
        if (!has_begun || !is_remembered(&caller))
            continue;
        later.end = frame.registers[MT_SP];
        for (size_t i = 0; i < mt_count(callee_saved); i++)
            later.registers[i] = frame.registers[callee_saved[i]];
        break;
    }
    return later;
}

bool mt_has_libc_frame(const ucontext_t *interrupted, struct mt_range function, bool is_entry) {
    struct cursor cursor = {0};
    load_interrupted(&cursor, interrupted);
    bool is_found = false;
    do
        is_found = mt_within(function, cursor.registers[MT_RETURN] - 1) || (is_found && !is_entry);
    while (step_out(&cursor) && is_in(&cursor, mt_layout.libc) && !cursor.crossed_signal);
    return is_found;
}

bool mt_find_caller(struct mt_caller *caller) {
    struct cursor cursor = {0};
    mt_capture_registers(cursor.registers);
    leave(&cursor, mt_layout.library);
    *caller = (struct mt_caller){.pc = cursor.registers[MT_RETURN], .sp = (const uintptr_t *)cursor.registers[MT_SP]};
    for (size_t i = 0; i < mt_count(callee_saved); i++)
        caller->registers[i] = cursor.registers[callee_saved[i]];
    if (!step_out(&cursor) || cursor.crossed_signal)
        return false;
    caller->return_slot = (const uintptr_t *)(cursor.registers[MT_SP] - mt_return_address_depth(0));
    return true;
}

const uintptr_t *mt_end_of_search(const struct mt_caller *caller, size_t bytes) {
    uintptr_t start = (uintptr_t)caller->sp, end = start + bytes;
    /* A thread's record ends its stack. The memory beyond is another thread's, which may unmap it at any moment. */
    if (mt_within((struct mt_range){start, end}, mt_thread_pointer()))
        end = mt_thread_pointer();
    for (uintptr_t page = mt_page_start(start) + mt_page_size(); page < end; page += mt_page_size())
        if (!mt_readable(page))
            end = page;
    return (const uintptr_t *)end;
}

uintptr_t mt_search_caller(const struct mt_caller *caller, size_t bytes,
                           bool (*matches)(struct mt_peeker *peeker, uintptr_t word, const void *argument),
                           const void *argument) {
    struct mt_peeker peeker = {0};
    for (long i = -MT_COLUMNS, count = mt_end_of_search(caller, bytes) - caller->sp; i < count; i++) {
        uintptr_t word = i < 0 ? caller->registers[i + MT_COLUMNS] : caller->sp[i];
        if (word && matches(&peeker, word, argument))
            return word;
    }
    return 0;
}
