#include "guard_watch.h"

#include <string.h>
#include <sys/mman.h>

#include "arch_code.h"
#include "guard.h"
#include "guard_block.h"
#include "guard_budget.h"
#include "libc_next.h"
#include "life_stop.h"
#include "record_writer.h"
#include "sys_sandbox.h"
#include "sys_watchpoint.h"
#include "unwind_cfi.h"
#include "unwind_pages.h"

/* The candidates are the first BLOCKS_OF_SITE blocks of each site. A process watches FIRST_BLOCKS of them, and then one
 * in every INTERVAL. The time plays no part, so that a program which repeats itself gets the same findings. */
enum { FIRST_BLOCKS = 256, INTERVAL = 8, BLOCKS_OF_SITE = 4, SITE_BITS = 12 };

/* Each kind of edge has a share of the watchpoints, so that a parser's nodes do not take them all from its input. The
 * end of a block of bytes has most, since to read one byte too many is the commonest mistake. */
enum edge_kind { FRONT, END_OF_WORDS, END_OF_BYTES, EDGE_KINDS };
static const int shares[EDGE_KINDS] = {1, 1, MT_WATCHPOINTS - 2};

static struct watch {
    /* NULL in an unused place. Whoever swaps that in ends the watch. */
    struct mt_watchpoint *watchpoint;
    /* A forked child has the watches of another generation, without their mappings. */
    uint32_t generation;
    /* Counts the watched blocks, so the oldest has the lowest. */
    uint32_t ordinal;
    enum edge_kind kind;
    /* The frame of the hook that has allocated the block. */
    uintptr_t frame;
    /* The block, and its start or its end, as mt_disguise returns them. */
    void *block, *edge;
    struct mt_range stack;
} watches[MT_WATCHPOINTS];

/* ---- Hits ---- */

/* Finds the access behind a hit. libc and the loader read around strings on purpose, and this library checks canaries,
 * so theirs do not count. */
static bool find_access(const struct mt_hit *hit, uintptr_t address, struct mt_access *access) {
    uintptr_t pc = hit->registers.pc;
    struct mt_module module;
    struct mt_row row;
    if (mt_within(mt_layout.libc, pc) || mt_within(mt_layout.loader, pc) || mt_within(mt_layout.library, pc) ||
        !mt_find_module(pc - 1, &module) || mt_find_row(module.range, module.frame_index, pc - 1, &row) != MT_ROW_FOUND)
        return false;
    uintptr_t function = pc - 1 - row.offset_in_function;
    return mt_module_has(module.range, function, 1) && mt_module_has(module.range, pc, MT_CODE_MARGIN) &&
           mt_find_watched_access(function, &hit->registers, address, access);
}

/* The unwinder takes the copy of the stack for a coroutine's, once its pointers into the stack lead into the copy.
 * Inaccessible memory follows it, and ends the walk. */
static void report(const struct mt_hit *hit, struct mt_range stack, uintptr_t address, struct mt_access access) {
    enum { RESERVED_BYTES = 16 << 20 };
    const uintptr_t sp = hit->registers.sp, room = mt_round_up(sizeof *hit, mt_page_size());
    uintptr_t in_use = mt_within(stack, sp) ? stack.end - sp : hit->stack_bytes;
    size_t count = (in_use < hit->stack_bytes ? in_use : hit->stack_bytes) / sizeof(uintptr_t);
    long mapping = mt_syscall(SYS_mmap, 0, RESERVED_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mt_failed(mapping))
        return;
    if (mt_syscall(SYS_mprotect, mapping, room, PROT_READ | PROT_WRITE) == 0) {
        uintptr_t *copy = (uintptr_t *)(mapping + room) - count;
        struct mt_frame_link *link = (struct mt_frame_link *)copy - 1;
        *link = (struct mt_frame_link){hit->registers.fp, access.end};
        memcpy(copy, hit->stack, count * sizeof *copy);
        for (uintptr_t *word = (uintptr_t *)link; word < copy + count; word++)
            if (*word - sp < in_use)
                *word = *word - sp < RESERVED_BYTES - room ? *word - sp + (uintptr_t)copy : 0;
        mt_report_access(link, address, access.bytes, MT_NOTICE_INSTRUCTION | (access.writes ? MT_ACCESS_WRITES : 0));
    }
    mt_unmap((void *)mapping, RESERVED_BYTES);
}

static MT_COLD void report_hit(const struct watch *watch, const struct mt_hit *hit) {
    uintptr_t edge = (uintptr_t)mt_disguise(watch->edge);
    bool is_before = watch->kind == FRONT;
    struct mt_access access;
    /* An aligned load may lie partly outside a block, as under Valgrind's --partial-loads-ok. */
    if (find_access(hit, edge, &access) && (access.writes || edge % access.max_bytes == 0))
        report(hit, watch->stack, is_before ? edge - (access.bytes ? access.bytes : 1) : edge, access);
}

static void end_watch(struct watch *place) {
    struct watch watch = *place;
    struct mt_watchpoint *watchpoint = watch.watchpoint;
    if (!watchpoint || !mt_cas(&place->watchpoint, &watchpoint, NULL) ||
        watch.generation != mt_load(&mt_wiped.generation))
        return;
    for (const struct mt_hit *hit = mt_next_hit(watchpoint, NULL); hit; hit = mt_next_hit(watchpoint, hit))
        report_hit(&watch, hit);
    mt_close_watchpoint(watchpoint);
}

void mt_unwatch_edges(const void *block) {
    const void *disguised = mt_disguise((void *)block);
    for (struct watch *watch = watches; watch < watches + MT_WATCHPOINTS; watch++)
        if (watch->block == disguised)
            end_watch(watch);
}

void mt_unwatch_all(void) {
    for (struct watch *watch = watches; watch < watches + MT_WATCHPOINTS; watch++)
        end_watch(watch);
}

/* ---- Which blocks are watched ---- */

/* This only saves the cost of watches, and runs in an allocation. The rule of life_gate.c, which decides what is
 * judged, needs a whole real path and looks at files. */
static bool is_system_path(const char *path) {
    static const char *const directories[] = {"/usr/lib", "/usr/bin/", "/usr/sbin/", "/lib/",
                                              "/lib64/",  "/bin/",     "/sbin/"};
    for (size_t i = 0; i < mt_count(directories); i++)
        if (strncmp(path, directories[i], strlen(directories[i])) == 0)
            return true;
    return false;
}

/* A small block from a system library, such as strdup's, is often for a program of the user's. */
static bool may_be_users(uintptr_t caller, size_t size) {
    enum { MAX_SMALL_BYTES = 256 };
    static char start_of_program[16];
    if (!start_of_program[0])
        mt_readlink("/proc/self/exe", start_of_program, sizeof start_of_program - 1);
    bool is_users_program = !is_system_path(start_of_program);
    struct mt_module module;
    if (!mt_find_module(caller, &module) || module.map == mt_loader())
        return false;
    if (module.map == mt_executable())
        return is_users_program;
    return !is_system_path(module.map->l_name) || (is_users_program && size <= MAX_SMALL_BYTES);
}

/* Takes a block from the budget. A place that copies one input after another counts as a site for each size of slack.
 */
static bool is_chosen(const struct mt_frame_link *hook, size_t size) {
    static MT_LARGE uint8_t blocks_of_site[1 << SITE_BITS];
    static uint32_t candidates;
    uint64_t site = (mt_place_of(mt_own_writer, hook) >> (64 - SITE_BITS)) ^ (size % MT_GRANULE);
    if (blocks_of_site[site] >= BLOCKS_OF_SITE || !may_be_users(hook->return_address, size))
        return false;
    blocks_of_site[site]++;
    return ++candidates <= FIRST_BLOCKS || candidates % INTERVAL == 0;
}

/* A block from deeper in the stack goes first, because it is seldom the input of the function that is running. */
static bool goes_before(const struct watch *watch, const struct watch *other) {
    return !other || (watch->frame != other->frame ? watch->frame < other->frame : watch->ordinal < other->ordinal);
}

/* Returns an unused place. It may have to end a watch of a kind that would exceed its share. */
static struct watch *make_room(enum edge_kind kind) {
    int counts[EDGE_KINDS] = {0};
    counts[kind]++;
    for (struct watch *watch = watches; watch < watches + MT_WATCHPOINTS; watch++) {
        if (!watch->watchpoint || watch->generation != mt_wiped.generation)
            return watch;
        counts[watch->kind]++;
    }
    struct watch *ended = NULL;
    for (struct watch *watch = watches; watch < watches + MT_WATCHPOINTS; watch++)
        if (counts[watch->kind] > shares[watch->kind] && goes_before(watch, ended))
            ended = watch;
    end_watch(ended);
    return ended;
}

static void open_watch(struct watch *watch) {
    uintptr_t edge = (uintptr_t)mt_disguise(watch->edge);
    size_t bytes = edge % MT_WATCHED_BYTES ? edge & -edge : MT_WATCHED_BYTES;
    mt_store(&watch->watchpoint, mt_open_watchpoint(watch->kind == FRONT ? edge - bytes : edge, bytes));
}

/* Watches the bytes before or after an edge of a block. Returns false if the kernel has refused. */
static bool begin_watch(const struct mt_frame_link *hook, void *block, size_t offset, uint32_t ordinal) {
    enum edge_kind kind = !offset ? FRONT : offset % sizeof(void *) ? END_OF_BYTES : END_OF_WORDS;
    struct watch *watch = make_room(kind);
    *watch = (struct watch){.generation = mt_wiped.generation,
                            .ordinal = ordinal,
                            .kind = kind,
                            .frame = (uintptr_t)hook,
                            .block = block,
                            .edge = (char *)block - offset,
                            .stack = mt_own_writer->unwinder.stack};
    open_watch(watch);
    return watch->watchpoint;
}

void *mt_watch_edges(const struct mt_frame_link *hook, void *disguised, size_t size) {
    static bool is_refused;
    static uint32_t watched;
    /* A rerun and --break-at are for a debugger, which needs the registers. */
    if (is_refused || !size || !mt_own_writer || mt_state.config.is_rerun || mt_state.config.counts_allocations ||
        mt_has_had_threads() || !mt_is_unfiltered() || !is_chosen(hook, size))
        return mt_disguise(disguised);
    uint64_t mask = mt_block_signals();
    bool has_slack = (size - (uintptr_t)disguised - 1) % mt_page_size() != 0;
    is_refused = (!watched++ && !mt_watchpoints_are_harmless()) || !begin_watch(hook, disguised, 0, watched) ||
                 (has_slack && !begin_watch(hook, disguised, size, watched));
    mt_set_signal_mask(mask);
    return mt_disguise(disguised);
}

void mt_pause_watches(void (*function)(void)) {
    uint64_t mask = mt_block_signals();
    bool was_open[MT_WATCHPOINTS];
    for (size_t i = 0; i < MT_WATCHPOINTS; i++)
        was_open[i] = watches[i].watchpoint && watches[i].generation == mt_wiped.generation;
    mt_unwatch_all();
    function();
    for (size_t i = 0; i < MT_WATCHPOINTS; i++)
        if (was_open[i] && !mt_has_had_threads() && mt_is_unfiltered())
            open_watch(&watches[i]);
    mt_set_signal_mask(mask);
}
