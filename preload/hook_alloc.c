/* Every hook of the allocator describes its call in a struct, and hands that to mt_allocate or mt_release. A resize is
 * one of each. All of it is inlined, and most fields are constants, so each hook compiles to its own case alone. */
#include "hook_alloc.h"

#include "hook_cases_frameworks.h"
#include "hook_clear.h"
#include "hook_failures.h"
#include "hook_guarded.h"
#include "hook_operators.h"
#include "libc_loads.h"
#include "life_rerun.h"
#include "record_alloc.h"
#include "record_free.h"
#include "sys_sandbox.h"
#include "wire_modules.h"
#include "wire_trap.h"

/* The longest that a resize waits while the collector holds them back. */
enum { MAX_HOLD_MS = 1000 };
/* From this size on, an allocator other than libc's clears a block with its calloc, which may know the fresh pages.
 * That is only for a process that cannot ask the kernel about them. */
enum { MIN_CALLOC_BYTES = 1 << 18 };

/* Which function of the real allocator does the work. With VIA_NOTHING, it is done elsewhere and only recorded.
 * VIA_DISGUISE is the same, for a block that is given as mt_disguise returns it. */
enum via { VIA_NOTHING, VIA_DISGUISE, VIA_MALLOC, VIA_CALLOC, VIA_POSIX_MEMALIGN, VIA_REALLOC, VIA_RESIZER, VIA_FREE };

struct allocation {
    /* The frame of the hook. The recorded stack starts at its caller. */
    const struct mt_frame_link *hook;
    /* The function that the program called. */
    enum mt_function function;
    enum via via;
    size_t size;
    /* 0 for a function that takes none. */
    size_t alignment;
    /* The block to resize, or else the block to record. */
    void *block;
    /* calloc's arguments. If their product overflows, the call fails and `size` is never used. */
    size_t count, element_size;
    /* Where posix_memalign's results go. */
    void **result;
    int *error;
    const struct mt_resizer *resizer;
    /* Set in the copy of the code that is for a plain writer. */
    bool is_plain;
};

struct release {
    const struct mt_frame_link *hook;
    /* MT_RECORD_FREE, or MT_RECORD_REALLOC_FREE if an allocation follows. */
    enum mt_record type;
    enum via via;
    void *block;
    /* The release word, without a stack. */
    uint64_t word;
    bool is_plain;
};

/* ---- The real allocator ---- */

/* `new T[0]` allocates only a cookie, and returns the address after it. Except under libc's allocator, that would be
 * the start of another block, and the scan could not tell which of the two is held. So such a block gets a spare byte.
 */
MT_INLINE bool may_be_empty_array(enum mt_function function, size_t alignment, size_t size) {
    return mt_unlikely(!mt_next.is_libc) && (alignment ? size == alignment : size == 8 || size == 16) &&
           (function == MT_FUNCTION_NEW_ARRAY || function == MT_FUNCTION_NEW_ARRAY_NOTHROW ||
            function == MT_FUNCTION_NEW_ARRAY_ALIGNED || function == MT_FUNCTION_NEW_ARRAY_ALIGNED_NOTHROW);
}

/* Calls malloc, or the aligned function that stands for it. */
MT_INLINE void *call_malloc(enum mt_function function, size_t alignment, size_t size) {
    switch (function) {
    case MT_FUNCTION_ALIGNED_ALLOC:
        return mt_next.aligned_alloc(alignment, size);
    case MT_FUNCTION_MEMALIGN:
        return mt_next.memalign(alignment, size);
    case MT_FUNCTION_VALLOC:
        return mt_next.valloc(size);
    case MT_FUNCTION_PVALLOC:
        return mt_next.pvalloc(size);
    default:
        size += may_be_empty_array(function, alignment, size);
        /* An aligned operator new rounds the size up, as libstdc++'s does. */
        return !alignment ? mt_next.malloc(size)
                          : mt_next.aligned_alloc(alignment, size > PTRDIFF_MAX ? size : mt_round_up(size, alignment));
    }
}

MT_INLINE void *call_allocator(struct allocation request) {
    switch (request.via) {
    case VIA_MALLOC:
        return call_malloc(request.function, request.alignment, request.size);
    case VIA_CALLOC:
        return mt_next.calloc(request.count, request.element_size);
    case VIA_POSIX_MEMALIGN:
        *request.error = mt_next.posix_memalign(request.result, request.alignment, request.size);
        return *request.error ? NULL : *request.result;
    case VIA_REALLOC:
        return mt_next.realloc(request.block, request.size);
    case VIA_RESIZER:
        return request.resizer->resize(request.resizer->argument);
    case VIA_DISGUISE:
        return mt_disguise(request.block);
    default:
        return request.block;
    }
}

MT_INLINE void call_deallocator(struct release request) {
    if (request.via == VIA_FREE)
        mt_next.free(request.block);
}

/* Returns the usable size of a block of the allocator's. */
MT_INLINE size_t usable_size(void *block, bool is_plain) {
    size_t recycled = is_plain ? mt_recycled_bytes(block) : 0;
    return mt_likely(recycled) ? recycled : mt_next.malloc_usable_size(block);
}

/* Like call_allocator, but the new bytes of the block are cleared. */
MT_INLINE void *call_allocator_and_clear(const struct mt_thread_writer *writer, struct allocation request) {
    bool is_libc = request.is_plain || mt_next.is_libc;
    size_t kept = 0;
    switch (request.via) {
    case VIA_MALLOC:
        if (mt_unlikely(request.size >= MIN_CALLOC_BYTES) && !is_libc && mt_next.is_complete && !request.alignment &&
            !mt_is_unfiltered())
            return mt_next.calloc(1, request.size);
        break;
    case VIA_POSIX_MEMALIGN:
        break;
    case VIA_REALLOC:
        /* Without the old block's size, we cannot tell the new bytes from the program's data. */
        if (request.block && !is_libc && !mt_next.is_complete)
            return call_allocator(request);
        kept = request.block ? usable_size(request.block, request.is_plain) : 0;
        /* A block that shrinks has stale bytes past its new end, over which it could grow again. */
        kept = kept < request.size ? kept : request.size;
        break;
    default: /* calloc clears by itself, and in the other cases the caller does. */
        return call_allocator(request);
    }
    void *block = call_allocator(request);
    if (mt_unlikely(!block))
        return NULL;
    if (request.via == VIA_MALLOC && is_libc)
        mt_prefetch_next_cell(writer, block, request.size);
    return mt_clear_block(block, kept, request.size, request.is_plain);
}

/* Like call_allocator_and_clear, for a process with guards. libc still gets the calls that it would refuse. */
MT_INLINE void *call_guarded_allocator(struct mt_thread_writer *writer, struct allocation request, bool is_recorded) {
    const struct mt_inspection call = {writer, request.hook, MT_NOTICE_FREE};
    if (request.via == VIA_REALLOC)
        return mt_guarded_realloc(&call, request.block, request.size, is_recorded);
    size_t product, alignment = request.alignment;
    bool is_valid =
        request.via == VIA_MALLOC ||
        (request.via == VIA_CALLOC && !__builtin_mul_overflow(request.count, request.element_size, &product)) ||
        (request.via == VIA_POSIX_MEMALIGN && alignment >= sizeof(void *) && !(alignment & (alignment - 1)));
    if (!is_valid || (mt_state.sampled && !is_recorded))
        return call_allocator(request);
    void *block = mt_guarded_malloc(&call, request.size, alignment, request.via == VIA_CALLOC);
    if (!block && mt_state.sampled)
        return call_allocator(request);
    if (request.via == VIA_POSIX_MEMALIGN) {
        *request.error = block ? 0 : ENOMEM;
        if (block)
            *request.result = block;
    }
    return block;
}

/* ---- The pair ----
 *
 * An allocation takes its sequence number after the real call, and a free takes its own before. So the records of an
 * address sort in the order in which it was really used. The caller holds the writer throughout, so that a stop never
 * parks a thread that has the allocator's lock. */

/* Tells whether any other new block of the same size would do as well as the one that the call has returned. */
MT_INLINE bool can_move(struct allocation request) {
    bool is_unaligned = request.via == VIA_MALLOC && !request.alignment;
    return is_unaligned || request.via == VIA_CALLOC || (request.via == VIA_REALLOC && !request.block);
}

/* Takes the block as mt_disguise returns it, and returns the block itself. */
static __attribute__((noinline)) void *finish_slowly(struct mt_thread_writer *writer, struct mt_stack *stack,
                                                     void *disguised, size_t size, enum mt_function function,
                                                     bool is_movable) {
    if (mt_watch_allocation(writer, stack))
        return mt_disguise(mt_offer_block(writer, stack, disguised, size, function, is_movable));
    return mt_record_allocation(writer, stack, disguised, size, function);
}

/* The stack is walked before the real call. Otherwise the unwinder could spill the new block's address in its frames,
 * where it would stay and hide a leak. A sampled run caches no stacks. */
MT_INLINE void *mt_allocate(struct mt_thread_writer *writer, struct allocation request) {
    if (!request.is_plain)
        mt_note_case(writer);
    struct mt_stack *stack = request.is_plain ? mt_find_cached_stack(&writer->unwinder.cache, request.hook)
                                              : mt_known_stack(&writer->unwinder, request.hook);
    bool is_sampled = !request.is_plain && mt_state.sampled;
    if (mt_unlikely(!stack) && (!is_sampled || mt_picks(writer, request.size)))
        stack = mt_record_stack(writer, request.hook);
    void *block = !request.is_plain && mt_unlikely(mt_has_guards) ? call_guarded_allocator(writer, request, stack)
                  : is_sampled                                    ? call_allocator(request)
                                                                  : call_allocator_and_clear(writer, request);
    if (mt_unlikely(!stack) || mt_unlikely(!block))
        return block;
    /* The collector may have a record of this block already, and only another record replaces that at once. */
    if (request.via == VIA_NOTHING)
        stack->ticket = MT_NEVER_YOUNG;
    writer->allocations++;
    uint64_t *cell = mt_ready_cell(writer, stack, block, request.size, request.function, request.is_plain);
    if (mt_likely(cell))
        return mt_fill_cell(writer, cell, stack, block, request.size);
    return finish_slowly(writer, stack, mt_disguise(block), request.size, request.function, can_move(request));
}

/* The loader frees a module's link_map right after it unmaps the module, and before another can take its addresses. */
static MT_COLD void notice_unload(struct mt_thread_writer *writer, const void *block) {
    mt_forget_load(block);
    struct mt_range range = mt_forget_module(block);
    if (!range.end)
        return;
    mt_forget_rules(range);
    mt_write_value(&writer->ring, MT_RECORD_UNLOAD, range.start);
}

/* Takes the block as mt_disguise returns it, since the stack may be walked. */
static __attribute__((noinline)) bool release_slowly(struct mt_thread_writer *writer, void *disguised,
                                                     enum mt_record type, uint64_t word,
                                                     const struct mt_frame_link *hook) {
    if (type == MT_RECORD_FREE && mt_unlikely(mt_within(mt_state.noticed_callers, hook->return_address))) {
        mt_trap_if_watched(MT_TRAP_RELEASING, disguised);
        if (mt_within(mt_layout.loader, hook->return_address))
            notice_unload(writer, mt_disguise(disguised));
    }
    mt_note_case(writer);
    return mt_record_release(writer, disguised, type, word, hook);
}

/* Returns whether the block's end was recorded. */
MT_INLINE bool mt_release(struct mt_thread_writer *writer, struct release request) {
    bool recorded =
        mt_end_young_block_quickly(writer, request.block, request.type, request.word, request.hook, request.is_plain);
    if (mt_unlikely(!recorded)) {
        void *disguised = mt_disguise(request.block);
        recorded = release_slowly(writer, disguised, request.type, request.word, request.hook);
        request.block = mt_disguise(disguised);
    }
    if (request.via == VIA_FREE && !request.is_plain && mt_unlikely(mt_has_guards)) {
        mt_guarded_free(&(struct mt_inspection){writer, request.hook, MT_NOTICE_FREE}, request.block);
        return recorded;
    }
    if (request.via == VIA_FREE && (request.is_plain || mt_next.is_libc))
        mt_prefetch_for_clearing(request.block);
    call_deallocator(request);
    return recorded;
}

/* ---- The three shapes of hook. Each takes a writer, uses the pair, and lets the writer go. ---- */

/* Once tracking is off for good, this thread's allocations can take the fast path of unsampled ones. */
static MT_COLD void skip_from_now_on(void) {
    if (mt_load(&mt_state.phase) == MT_OFF)
        mt_thread.budget = INT64_MAX;
}

/* Tells whether the call must fail on purpose. If so, it lets the writer go, and leaves what a real failure would. */
MT_INLINE bool fails(struct mt_thread_writer *writer, struct allocation request) {
    /* No address space has room for this. Such a call fails by itself, and so gets no number. */
    const size_t hopeless = 1ULL << 47;
    bool is_allocation = request.via == VIA_MALLOC || request.via == VIA_CALLOC || request.via == VIA_POSIX_MEMALIGN ||
                         (request.via == VIA_REALLOC && (request.size || !request.block));
    if (!mt_injects_failures() || !is_allocation || request.size >= hopeless ||
        !mt_is_to_fail(writer, request.hook, request.function, mt_disguise(request.block)))
        return false;
    mt_leave(writer);
    if (request.via == VIA_POSIX_MEMALIGN)
        *request.error = ENOMEM;
    errno = ENOMEM;
    return true;
}

MT_INLINE struct allocation as_plain(struct allocation request) {
    request.is_plain = true;
    return request;
}

MT_INLINE void *handle_allocation(struct allocation request) {
    struct mt_thread_writer *writer = mt_hold_own_writer(request.hook);
    void *block;
    if (mt_is_plain(writer)) {
        block = mt_allocate(writer, as_plain(request));
    } else {
        writer = mt_finish_entering(writer, request.hook);
        if (mt_unlikely(!writer)) {
            skip_from_now_on();
            return call_allocator(request);
        }
        if (fails(writer, request))
            return NULL;
        block = mt_allocate(writer, request);
    }
    mt_leave(writer);
    return block;
}

/* A sampled run makes no writer for the free of a block that it has not recorded. */
static MT_COLD struct mt_thread_writer *enter_for_release(const struct mt_frame_link *hook, const void *block) {
    bool matters = !mt_state.sampled || mt_within(mt_layout.loader, hook->return_address) || mt_is_sampled(block);
    return matters ? mt_enter_slowly((uintptr_t)hook) : NULL;
}

MT_INLINE void handle_release(struct release request) {
    /* The allocator will need the block's header. That cache miss can overlap the one on the block's cell. */
    __builtin_prefetch((char *)request.block - sizeof(size_t));
    struct mt_thread_writer *writer = mt_hold_own_writer(request.hook);
    if (mt_is_plain(writer)) {
        request.is_plain = true;
        mt_release(writer, request);
    } else {
        writer = mt_may_use(writer) ? writer : enter_for_release(request.hook, request.block);
        if (mt_unlikely(!writer)) {
            call_deallocator(request);
            return;
        }
        mt_release(writer, request);
    }
    mt_leave(writer);
}

MT_INLINE void *resize(struct mt_thread_writer *writer, struct allocation request) {
    /* Between the two records neither block is live, so a scan would miss what they point to. The collector sets this
     * word while it waits for a moment at which no thread is in that state. */
    if (mt_unlikely(mt_load(&mt_state.process->holds_reallocs)))
        mt_futex_wait(&mt_state.process->holds_reallocs, 1, MAX_HOLD_MS);
    uint64_t word =
        mt_release_word(request.function == MT_FUNCTION_REALLOCARRAY ? MT_RELEASER_REALLOCARRAY : MT_RELEASER_REALLOC,
                        request.via == VIA_REALLOC ? MT_FAMILY_MALLOC : MT_FAMILY_ANY);
    struct release old = {request.hook, MT_RECORD_REALLOC_FREE, VIA_NOTHING, request.block, word, request.is_plain};
    bool released = request.block && mt_release(writer, old);
    void *block = mt_allocate(writer, request);
    /* No block means failure, except from a realloc to size 0, which frees the old one. */
    if (mt_unlikely(!block) && released)
        mt_settle_realloc(writer, request.block,
                          request.via == VIA_RESIZER ? !request.resizer->frees_without_result : request.size != 0);
    mt_end_realloc(writer);
    mt_leave(writer);
    return block;
}

MT_INLINE void *handle_resize(struct allocation request) {
    struct mt_thread_writer *writer = mt_hold_own_writer(request.hook);
    if (mt_is_plain(writer))
        return resize(writer, as_plain(request));
    writer = mt_finish_entering(writer, request.hook);
    if (mt_unlikely(!writer))
        return call_allocator(request);
    if (fails(writer, request))
        return NULL;
    if (mt_unlikely(mt_state.config.is_rerun) && request.block)
        mt_trap_if_watched(MT_TRAP_RESIZING, mt_disguise(request.block));
    return resize(writer, request);
}

/* ---- C and C++ ---- */

void *mt_malloc(size_t size) {
    return handle_allocation((struct allocation){MT_THIS_FRAME, MT_FUNCTION_MALLOC, VIA_MALLOC, .size = size});
}

void *mt_calloc(size_t count, size_t size) {
    return handle_allocation((struct allocation){MT_THIS_FRAME, MT_FUNCTION_CALLOC, VIA_CALLOC, .size = count * size,
                                                 .count = count, .element_size = size});
}

void *mt_memalign(size_t alignment, size_t size, enum mt_function function) {
    /* pvalloc promises whole pages, so the program may use all of the last one. */
    if (function == MT_FUNCTION_PVALLOC && size <= PTRDIFF_MAX)
        size = mt_round_up(size, mt_page_size());
    return handle_allocation(
        (struct allocation){MT_THIS_FRAME, function, VIA_MALLOC, .size = size, .alignment = alignment});
}

int mt_posix_memalign(void **result, size_t alignment, size_t size) {
    int error;
    handle_allocation((struct allocation){MT_THIS_FRAME, MT_FUNCTION_POSIX_MEMALIGN, VIA_POSIX_MEMALIGN, .size = size,
                                          .alignment = alignment, .result = result, .error = &error});
    return error;
}

void *mt_realloc(void *block, size_t size, enum mt_function function) {
    return handle_resize((struct allocation){MT_THIS_FRAME, function, VIA_REALLOC, .size = size, .block = block});
}

void mt_free(void *block) {
    uint64_t word = mt_release_word(MT_RELEASER_FREE, MT_FAMILY_MALLOC);
    if (block)
        handle_release((struct release){MT_THIS_FRAME, MT_RECORD_FREE, VIA_FREE, block, .word = word});
}

void mt_delete(void *block, uint64_t word) {
    if (block)
        handle_release((struct release){MT_THIS_FRAME, MT_RECORD_FREE, VIA_FREE, block, .word = word});
}

/* Passes a failed operator new on to the C++ runtime. That calls the new-handler or throws, so no writer may be held.
 * If it does get a block, then under an allocator other than libc's the hooks may not have seen it, so we record it.
 * If they did, the collector takes the second record to replace the first. */
static MT_COLD void *retry_new(size_t size, size_t alignment, enum mt_function function,
                               const struct mt_frame_link *hook) {
    void *block = mt_call_runtime_new(mt_runtime_for_failed_new(), size, alignment, function);
    if (block && !mt_next.is_libc)
        handle_allocation((struct allocation){hook, function, VIA_NOTHING, .size = size, .block = block});
    return block;
}

void *mt_new(size_t size, size_t alignment, enum mt_function function) {
    void *block = mt_skips(size) ? call_malloc(MT_FUNCTION_NEW, alignment, size)
                                 : handle_allocation((struct allocation){MT_THIS_FRAME, function, VIA_MALLOC,
                                                                         .size = size, .alignment = alignment});
    return mt_likely(block) ? block : retry_new(size, alignment, function, MT_THIS_FRAME);
}

/* ---- For hooks that call an allocator themselves ---- */

void *mt_clear_new_bytes(void *block, size_t offset, size_t size) {
    return mt_state.sampled ? block : mt_clear_between(block, offset, size, 0);
}

void mt_record_new_block(const struct mt_frame_link *hook, void *disguised, size_t size, enum mt_function function) {
    handle_allocation((struct allocation){hook, function, VIA_DISGUISE, .size = size, .block = disguised});
}

void *mt_record_resize(const struct mt_frame_link *hook, void *block, size_t size, enum mt_function function,
                       const struct mt_resizer *resizer) {
    return handle_resize(
        (struct allocation){hook, function, VIA_RESIZER, .size = size, .block = block, .resizer = resizer});
}

void mt_record_free(const struct mt_frame_link *hook, void *block, uint64_t word) {
    handle_release((struct release){hook, MT_RECORD_FREE, VIA_NOTHING, block, .word = word});
}
