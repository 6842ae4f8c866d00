#include "hook_failures.h"

#include "libc_modules.h"
#include "life_crash.h"
#include "life_request.h"
#include "life_room.h"
#include "record_alloc.h"
#include "record_event.h"

/* An operator new that has been made to fail goes on to the C++ runtime, which calls malloc in a loop. Each time that
 * fails, the runtime calls the new-handler, or throws if there is none. A handler that stays installed claims to have
 * freed memory, so malloc then succeeds. After one that has stepped down, it fails again. */
static MT_TLS struct failed_new {
    /* The runtime's std::get_new_handler. */
    struct mt_definition get_handler;
    /* Set until the runtime has made its first call of malloc. */
    bool is_on_its_way;
    /* That call, which tells a later one from those of the handler. */
    const struct mt_frame_link *hook;
    uintptr_t caller;
    void *handler;
} failed_new;

static bool is_new(enum mt_function function) {
    return function >= MT_FUNCTION_NEW && function <= MT_FUNCTION_NEW_ARRAY_ALIGNED_NOTHROW;
}

static bool fails_again(const struct mt_frame_link *hook, enum mt_function function) {
    struct failed_new *failed = &failed_new;
    bool is_first = failed->is_on_its_way;
    /* The runtime's other operators call the plain one. */
    if (is_new(function))
        return is_first;
    if (!is_first && (hook != failed->hook || hook->return_address != failed->caller))
        return false;
    void *handler = ((void *(*)(void))failed->get_handler.address)();
    bool fails = is_first || handler != failed->handler;
    failed->is_on_its_way = false;
    failed->hook = fails && handler ? hook : NULL;
    failed->caller = hook->return_address;
    failed->handler = handler;
    return fails;
}

struct link_map *mt_runtime_for_failed_new(void) {
    return failed_new.is_on_its_way ? failed_new.get_handler.module : NULL;
}

static bool is_offered(struct mt_thread_writer *writer, const struct mt_frame_link *hook) {
    const struct mt_injection *injection = &mt_state.config.injection;
    if (injection->mode == MT_INJECT_BY_NUMBER)
        return writer->allocations + 1 == injection->ordinal &&
               (!injection->thread || injection->thread == mt_thread.number);
    struct mt_unwinder *unwinder = &writer->unwinder;
    const struct mt_stack *stack = mt_known_stack(unwinder, hook);
    stack = stack ? stack : mt_record_stack(writer, hook);
    if (!stack || unwinder->was_offered[stack->number])
        return false;
    unwinder->was_offered[stack->number] = true;
    return injection->mode == MT_INJECT_SURVEY || !((unwinder->signatures[stack->number] ^ injection->signature) >> 32);
}

/* The program may have given realloc its only pointer to a block. The scan finds it here. */
static void request_scan(void *disguised) {
    static MT_TLS void *volatile resized;
    resized = mt_disguise(disguised);
    mt_request_stats(MT_REQUEST_FAILURE, &(struct mt_stats){0});
    resized = NULL;
    (void)resized;
    /* From here on, faults are reported as they are after a failure, so that the two runs can be compared. */
    mt_note_failure();
}

/* Another thread's scan may have to park this one while it waits to make its request. */
static __attribute__((noinline)) bool ask(struct mt_thread_writer *writer, void *disguised) {
    uintptr_t holder = writer->holder;
    bool fails = false;
    mt_leave(writer);
    if (mt_state.config.injection.scans)
        request_scan(disguised);
    else
        fails = mt_ask(MT_REQUEST_FAILURE, mt_thread.number, 0);
    writer->holder = holder;
    mt_signal_fence();
    return fails;
}

bool mt_is_to_fail(struct mt_thread_writer *writer, const struct mt_frame_link *hook, enum mt_function function,
                   void *disguised) {
    /* A nested hook may have interrupted the allocator, and its allocations are numbered apart from the thread's. */
    if (writer != mt_own_writer)
        return false;
    if (fails_again(hook, function))
        return true;
    uint64_t words[] = {writer->allocations + 1, function};
    if (!is_offered(writer, hook) || !mt_write_event(writer, hook, MT_EVENT_OFFER, 0, words, mt_count(words)) ||
        mt_state.config.injection.mode == MT_INJECT_SURVEY || !ask(writer, disguised))
        return false;
    mt_note_failure();
    if (is_new(function)) {
        struct mt_definition get_handler = mt_find_symbol(mt_this_library()->l_next, "_ZSt15get_new_handlerv");
        failed_new = (struct failed_new){get_handler, .is_on_its_way = get_handler.address};
    }
    /* The frames of the request have saved the program's registers, whose pointers could hide what it now loses. */
    mt_clear_dead_frames();
    return true;
}
