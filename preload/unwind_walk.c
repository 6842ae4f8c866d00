#include "unwind_walk.h"

#include <sys/resource.h>

#include "arch_code.h"
#include "libc_next.h"
#include "sys_wipe.h"
#include "unwind_debug_frame.h"
#include "unwind_pages.h"
#include "unwind_rows.h"
#include "wire_modules.h"

/* A rule packs three fields: its kind; how many words below the CFA the caller's frame pointer is saved, or 0 if it is
 * not; and an offset in words. */
enum rule_kind {
    FROM_SP,   /* The CFA is the stack pointer plus the offset. */
    FROM_FP,   /* The CFA is the frame pointer plus the offset. */
    REALIGNED, /* The CFA is stored at the frame pointer minus the offset, and the caller's fp at the frame pointer. */
    SIGNAL,
    OUTERMOST,
    NO_RULE,
    NO_MODULE, /* Never cached, since a module may be loaded there. */
    DROPPED,   /* The record that announces the module was dropped. */
};

enum { KIND_BITS = 3, SAVED_FP_BITS = 7, OFFSET_BITS = 21, RULE_BITS = KIND_BITS + SAVED_FP_BITS + OFFSET_BITS };
/* A variant of NO_RULE, for an address that no call would return to. Only a wrong rule or a signal can lead there. */
enum { NO_CALL = NO_RULE | 1 << KIND_BITS };
enum { CACHE_BITS = 14, CACHE_SIZE = 1 << CACHE_BITS };

/* All threads share the rule cache. An entry holds the high bits of a return address and its rule in one word, so it
 * cannot tear. A fork wipes the cache, which makes the child announce its own modules as it fills it again. */
static MT_WIPED uint64_t rule_cache[CACHE_SIZE] __attribute__((aligned(MT_MAX_PAGE_SIZE)));

static struct mt_range main_stack;

MT_INLINE size_t cache_index(uintptr_t pc) {
    return (pc ^ pc >> CACHE_BITS) % CACHE_SIZE;
}

MT_INLINE enum rule_kind kind_of(uint32_t rule) {
    return rule % (1 << KIND_BITS);
}

MT_INLINE uintptr_t saved_fp_depth(uint32_t rule) {
    return (rule >> KIND_BITS) % (1 << SAVED_FP_BITS) * 8;
}

MT_INLINE uintptr_t offset_of(uint32_t rule) {
    return (uintptr_t)(rule >> (KIND_BITS + SAVED_FP_BITS)) * 8;
}

static uint32_t make_rule(enum rule_kind kind, int64_t saved_fp, int64_t offset) {
    if (offset <= 0 || offset % 8 || offset / 8 >> OFFSET_BITS || saved_fp < 0 || saved_fp % 8 ||
        saved_fp / 8 >> SAVED_FP_BITS || (kind == FROM_SP && saved_fp > offset))
        return NO_RULE;
    return kind | (uint32_t)(saved_fp / 8) << KIND_BITS | (uint32_t)(offset / 8) << (KIND_BITS + SAVED_FP_BITS);
}

static uint32_t compact(const struct mt_row *row) {
    /* Less than a page, so that to probe both ends of it is enough. */
    enum { MAX_REALIGNED_DEPTH = 1024 };
    if (row->is_signal_frame)
        return SIGNAL;
    if (row->saving[MT_RETURN] == MT_UNDEFINED)
        return OUTERMOST;
    enum mt_saving fp = row->saving[MT_FP];
    int64_t saved_fp = fp == MT_AT_CFA ? -row->offset[MT_FP] : 0;
    if (row->saving[MT_RETURN] != MT_AT_CFA ||
        -row->offset[MT_RETURN] != (int64_t)mt_return_address_depth((uintptr_t)saved_fp))
        return NO_RULE;
    if (row->cfa_indirect)
        return row->cfa_register == MT_FP && fp == MT_AT_FP && row->offset[MT_FP] == 0 &&
                       row->cfa_offset > -MAX_REALIGNED_DEPTH
                   ? make_rule(REALIGNED, 0, -(int64_t)row->cfa_offset)
                   : NO_RULE;
    if ((row->cfa_register != MT_SP && row->cfa_register != MT_FP) || fp == MT_AT_FP || fp == MT_UNSUPPORTED)
        return NO_RULE;
    return make_rule(row->cfa_register == MT_SP ? FROM_SP : FROM_FP, saved_fp, row->cfa_offset);
}

static __attribute__((noinline)) uint32_t compute_rule(struct mt_ring_writer *ring, uintptr_t pc) {
    struct mt_module module;
    struct mt_row row;
    if (!mt_find_module(pc - 1, &module))
        return NO_MODULE;
    if (!mt_announce_module(ring, &module))
        return DROPPED;
    uint32_t rule = pc == mt_coroutine_end ? OUTERMOST : mt_find_any_row(&module, pc, &row) ? compact(&row) : NO_RULE;
    if (rule == NO_RULE && !mt_may_return_to(&module, pc))
        rule = NO_CALL;
    mt_store(&rule_cache[cache_index(pc)], pc >> CACHE_BITS << RULE_BITS | rule);
    return rule;
}

MT_INLINE uint32_t rule_for(struct mt_ring_writer *ring, uintptr_t pc) {
    uint64_t entry = mt_load(&rule_cache[cache_index(pc)]);
    if (mt_likely(entry >> RULE_BITS == pc >> CACHE_BITS && entry))
        return entry % (1ULL << RULE_BITS);
    return compute_rule(ring, pc);
}

void mt_forget_rules(struct mt_range range) {
    for (size_t i = 0; i < CACHE_SIZE; i++) {
        uintptr_t high = mt_load(&rule_cache[i]) >> RULE_BITS;
        if (high && mt_within(range, (high << CACHE_BITS | (i ^ high) % CACHE_SIZE) - 1))
            mt_store(&rule_cache[i], 0);
    }
    mt_forget_pages();
    mt_forget_debug_frames(range);
    mt_add(&mt_wiped.stack_era, 1);
}

void mt_prepare_unwinding(void) {
    /* The kernel keeps other mappings out of the range that the stack's limit allowed at the exec. */
    const rlim_t max = 1UL << 32;
    struct rlimit limit = {0, 0};
    mt_syscall(SYS_prlimit64, 0, RLIMIT_STACK, 0, &limit);
    main_stack.end = mt_layout.stack_end;
    main_stack.start = main_stack.end - (limit.rlim_cur < max ? limit.rlim_cur : max);
    mt_wipe_on_fork(rule_cache, sizeof rule_cache);
}

static void forget_stacks(struct mt_unwinder *unwinder) {
    unwinder->depth = 0;
    mt_reset_cache(&unwinder->cache, unwinder->stack.start);
}

void mt_reset_unwinder(struct mt_unwinder *unwinder) {
    unwinder->stack = mt_thread_pointer() == mt_layout.main_thread_pointer ? main_stack : mt_thread_stack();
    forget_stacks(unwinder);
}

/* Returns the end of the memory from sp on that is known to be readable. */
MT_INLINE uintptr_t readable_end(const struct mt_unwinder *unwinder, uintptr_t sp) {
    return mt_likely(mt_within(unwinder->stack, sp)) ? unwinder->stack.end : mt_round_up(sp, mt_page_size());
}

/* Tells whether [start, start + bytes), which lies above the stack pointer, can be read. If it can, and it adjoins the
 * readable memory that ends at *end, *end moves past it. */
static MT_COLD bool probe(uintptr_t *end, uintptr_t start, size_t bytes) {
    if (!mt_readable(start) || !mt_readable(start + bytes - 1))
        return false;
    if (start < *end + mt_page_size())
        *end = mt_round_up(start + bytes, mt_page_size());
    return true;
}

MT_INLINE bool can_read(uintptr_t *end, uintptr_t start, size_t bytes) {
    return mt_likely(start <= *end - bytes) || probe(end, start, bytes);
}

/* Tells whether a step leads from the thread's own stack to other memory, as only a wrong rule does. A later walk would
 * check that memory without a probe, when it may be gone. */
static MT_COLD bool leaves_own_stack(const struct mt_unwinder *unwinder, uintptr_t sp, uintptr_t cfa) {
    return mt_within(unwinder->stack, sp) && cfa > mt_round_up(unwinder->stack.end, mt_page_size());
}

MT_INLINE const uintptr_t *interrupted_register(uintptr_t sp, int column) {
    return mt_saved_register(mt_signal_context(sp), column);
}

/* Moves from a frame to its caller's, or returns false. *end is the end of the memory that is known to be readable. */
MT_INLINE bool step_out(const struct mt_unwinder *unwinder, struct mt_step *at, uintptr_t *end) {
    uintptr_t cfa, saved_fp = saved_fp_depth(at->rule);
    switch (__builtin_expect(kind_of(at->rule), FROM_SP)) {
    case FROM_SP:
        cfa = at->sp + offset_of(at->rule);
        break;
    case FROM_FP:
        cfa = at->fp + offset_of(at->rule);
        if (cfa - saved_fp < at->sp || cfa <= at->sp)
            return false;
        break;
    case REALIGNED: {
        uintptr_t place = at->fp - offset_of(at->rule);
        if (place < at->sp || !can_read(end, place, offset_of(at->rule) + 8))
            return false;
        cfa = *(const uintptr_t *)place;
        if (cfa <= at->fp)
            return false;
        at->fp = *(const uintptr_t *)at->fp;
        break;
    }
    case SIGNAL: {
        uintptr_t sp = at->sp;
        if (!can_read(end, sp, MT_SIGNAL_FRAME_BYTES))
            return false;
        /* Every lookup subtracts one from a return address to get into the call. An interrupted instruction has not run
         * yet, so we add one to make up for that. */
        at->pc = *interrupted_register(sp, MT_RETURN) + 1;
        at->sp = *interrupted_register(sp, MT_SP);
        at->fp = *interrupted_register(sp, MT_FP);
        *end = mt_within(unwinder->stack, at->sp) ? unwinder->stack.end : at->sp;
        return at->sp >= mt_page_size();
    }
    default:
        return false;
    }
    if (mt_unlikely(cfa > *end) && (leaves_own_stack(unwinder, at->sp, cfa) ||
                                    !probe(end, cfa - (saved_fp ? saved_fp : 8), saved_fp ? saved_fp : 8)))
        return false;
    at->pc = *(const uintptr_t *)(cfa - mt_return_address_depth(saved_fp));
    at->fp = saved_fp ? *(const uintptr_t *)(cfa - saved_fp) : at->fp;
    at->sp = cfa;
    return true;
}

MT_INLINE struct mt_check *add_check(struct mt_check *check, const uintptr_t *place) {
    *check = (struct mt_check){place, *place};
    return check + 1;
}

/* Stores a step as a frame, with checks for the words that led from it to its caller. Checks are run from last to
 * first, which is the order in which a walk reads those words. So a check never reads memory that a walk would not. */
MT_INLINE void remember_step(struct mt_unwinder *unwinder, const struct mt_step *step, struct mt_frame *frame) {
    const struct mt_frame *caller = frame - 1;
    struct mt_check *check = unwinder->checks + caller->check_count;
    enum rule_kind kind = kind_of(step->rule);
    uintptr_t saved_fp = saved_fp_depth(step->rule);
    if (mt_unlikely(kind == SIGNAL)) {
        check = add_check(check, interrupted_register(step->sp, MT_FP));
        check = add_check(check, interrupted_register(step->sp, MT_SP));
        check = add_check(check, interrupted_register(step->sp, MT_RETURN));
    } else {
        check = add_check(check, (const uintptr_t *)(caller->sp - mt_return_address_depth(saved_fp)));
        if (mt_unlikely(kind == REALIGNED)) {
            check = add_check(check, (const uintptr_t *)step->fp);
            check = add_check(check, (const uintptr_t *)(step->fp - offset_of(step->rule)));
        } else if (caller->needs_fp && saved_fp) {
            check = add_check(check, (const uintptr_t *)(caller->sp - saved_fp));
        }
    }
    bool needs_fp = (kind == FROM_FP) | (kind == REALIGNED) | (caller->needs_fp & !saved_fp);
    *frame = (struct mt_frame){step->pc, step->sp, step->fp, (uint32_t)(check - unwinder->checks), needs_fp};
}

/* Returns how many checks there are up to and including the innermost one that fails, or 0 if all hold. */
MT_INLINE size_t recheck(const struct mt_check *checks, size_t count) {
#pragma GCC unroll 4
    for (; count; count--)
        if (mt_unlikely(*checks[count - 1].place != checks[count - 1].value))
            break;
    return count;
}

/* Like recheck, for a frame that is not on the thread's own stack. The previous walk may have continued from a
 * coroutine's stack to its creator's, which may be unmapped by now. */
static size_t recheck_probing(const struct mt_unwinder *unwinder, const struct mt_frame *from) {
    uintptr_t readable_page = (from->sp - 8) / mt_page_size();
    size_t count = from->check_count;
    for (; count; count--) {
        const struct mt_check *check = &unwinder->checks[count - 1];
        uintptr_t place = (uintptr_t)check->place;
        if (place / mt_page_size() != readable_page && !mt_within(unwinder->stack, place) && !mt_readable(place))
            break;
        readable_page = place / mt_page_size();
        if (*check->place != check->value)
            break;
    }
    return count;
}

/* Tells whether a step by a rule may rightly have led to an address that is in no module. */
static MT_COLD bool may_be_generated_code(uintptr_t pc, uint32_t rule) {
    uintptr_t first = pc - MT_CODE_MARGIN, last = pc + MT_CODE_MARGIN;
    if (!mt_readable(pc))
        return false;
    if (rule == SIGNAL)
        return true;
    /* Code at the very edge of its mapping cannot be decoded, and gets the benefit of the doubt. */
    bool at_edge = mt_page_start(first) != mt_page_start(last) && (!mt_readable(first) || !mt_readable(last));
    return at_edge || mt_follows_call(pc);
}

/* Fills unwinder->steps until the stack ends or joins the previous one. Returns the number of steps, or -1 if a record
 * was dropped. *kept gets the number of frames that are shared with the previous stack, and *cut gets MT_STACK_CUT or
 * 0. */
MT_INLINE long walk(struct mt_unwinder *unwinder, struct mt_ring_writer *ring, struct mt_step at, size_t *kept,
                    uint32_t *cut) {
    const struct mt_frame *frames = unwinder->frames;
    size_t candidates = unwinder->depth, count = 0;
    uintptr_t end = readable_end(unwinder, at.sp);
    for (;;) {
        while (candidates && frames[candidates - 1].sp < at.sp)
            candidates--;
        const struct mt_frame *old = &frames[candidates] - 1;
        if (candidates && old->sp == at.sp && old->pc == at.pc && (!old->needs_fp || old->fp == at.fp) &&
            candidates + count <= MT_MAX_FRAMES) {
            size_t failed = mt_likely(mt_within(unwinder->stack, at.sp)) ? recheck(unwinder->checks, old->check_count)
                                                                         : recheck_probing(unwinder, old);
            if (mt_likely(!failed)) {
                *kept = candidates;
                *cut = unwinder->cut;
                return (long)count;
            }
            while (candidates && frames[candidates - 1].check_count >= failed)
                candidates--;
        }
        at.rule = rule_for(ring, at.pc);
        if (mt_unlikely(at.rule >= NO_MODULE && at.rule <= DROPPED)) {
            if (at.rule == DROPPED)
                return -1;
            if (count && !may_be_generated_code(at.pc, unwinder->steps[count - 1].rule))
                break;
        }
        unwinder->steps[count++] = at;
        if (mt_unlikely(count == MT_MAX_FRAMES) || mt_unlikely(!step_out(unwinder, &at, &end)))
            break;
    }
    if (count > 1 && unwinder->steps[count - 1].rule == NO_CALL && unwinder->steps[count - 2].rule != SIGNAL)
        count--;
    *kept = 0;
    *cut = unwinder->steps[count - 1].rule == OUTERMOST || at.pc == 0 ? 0 : MT_STACK_CUT;
    return (long)count;
}

/* Adds the stack that has just been walked to the stack cache. Returns NULL if it cannot be cached. */
MT_INLINE struct mt_stack *cache_stack(struct mt_unwinder *unwinder, const struct mt_frame_link *hook,
                                       const struct mt_frame *innermost) {
    size_t count = innermost->check_count;
    /* A sampled run walks too seldom for the stack cache to be worth its memory. */
    if (mt_state.sampled || !unwinder->end_is_settled || !count)
        return NULL;
    if (innermost->needs_fp)
        add_check(&unwinder->checks[count++], &hook->saved_fp);
    return mt_cache_stack(&unwinder->cache, hook, unwinder->stack.end, unwinder->checks, count);
}

/* Returns the signature of the stack that has just been walked. */
MT_INLINE uint64_t sign_stack(const struct mt_unwinder *unwinder, const struct mt_frame *end) {
    uint64_t signature = 0;
    for (const struct mt_frame *frame = unwinder->frames; frame < end; frame++)
        signature = (signature + frame->pc % MT_PAGE) * MT_SIGNATURE_FACTOR;
    return signature;
}

struct mt_stack *mt_send_stack(struct mt_unwinder *unwinder, struct mt_ring_writer *ring,
                               const struct mt_frame_link *hook, bool is_transient) {
    uint32_t era = mt_load(&mt_wiped.stack_era), cut;
    if (mt_unlikely(unwinder->era != era)) {
        unwinder->era = era;
        forget_stacks(unwinder);
    }
    size_t kept;
    struct mt_step first = {.pc = hook->return_address, .sp = mt_caller_sp(hook), .fp = hook->saved_fp};
    long count = walk(unwinder, ring, first, &kept, &cut);
    uint64_t *record = mt_likely(count >= 0) ? mt_reserve(ring, 2 + (size_t)count) : NULL;
    if (mt_unlikely(!record))
        return NULL;

    struct mt_frame *frame = unwinder->frames + kept;
    uint64_t *word = record + 2;
    const struct mt_step *step = unwinder->steps + count;
    if (mt_unlikely(!kept)) {
        step--;
        mt_wiped.allocated = true;
        /* Otherwise the walk ended for what it read beyond this frame, which no check covers. */
        bool is_last = count == MT_MAX_FRAMES || kind_of(step->rule) >= OUTERMOST;
        unwinder->end_is_settled = is_last || !cut;
        *frame++ = (struct mt_frame){step->pc, step->sp, step->fp, 0, !is_last};
        *word++ = step->pc;
    }
    mt_keep_checks(&unwinder->cache, frame[-1].check_count);
    while (step-- != unwinder->steps) {
        remember_step(unwinder, step, frame++);
        *word++ = step->pc;
    }
    /* A stack that was cut at MT_MAX_FRAMES ends at an arbitrary frame, so a shallower stack must not reuse its outer
     * part. */
    unwinder->depth = mt_likely(count < MT_MAX_FRAMES) ? (uint32_t)(kept + (size_t)count) : 0;
    unwinder->cut = cut;
    struct mt_stack *stack = is_transient ? NULL : cache_stack(unwinder, hook, frame - 1);
    if (!stack) {
        stack = &unwinder->uncached;
        *stack = (struct mt_stack){MT_CACHED_STACKS, 0};
    }
    if (mt_unlikely(mt_state.config.is_rerun || mt_injects_failures())) {
        unwinder->signatures[stack->number] = sign_stack(unwinder, frame);
        unwinder->was_offered[stack->number] = false;
    }
    mt_publish_sequenced(ring, record, MT_RECORD_STACK, (size_t)(word - record),
                         stack->number | cut | is_transient * MT_STACK_TRANSIENT | kept << MT_KEPT_SHIFT,
                         mt_run_sequence(&ring->sequencer));
    return stack;
}
