/* Every hooked function gets one of a fixed number of entries. They run the same code, which the function's signature
 * steers. Plain allocations and frees, which are most calls, have a shorter way. */
#include "hook_private.h"

#include <string.h>

#include "hook_alloc.h"
#include "libc_loads.h"
#include "libc_rebind.h"

/* No hooked function has more arguments, and each is a pointer or an integer. */
enum { MAX_ARGUMENTS = 6, NO_ARGUMENT = MAX_ARGUMENTS };
enum { MAX_BINDINGS = 256 };

typedef uintptr_t any_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);
struct binding;
/* A plain function takes a size or a block, and then at most two arguments that do not matter. */
typedef uintptr_t plain_handler(uintptr_t, uintptr_t, uintptr_t, const struct binding *);

/* One function of one module. */
static struct binding {
    const struct mt_signature *signature;
    /* The binding is unused if this is NULL, or if its module has been unloaded. */
    const struct mt_allocator_module *allocator;
    any_function *real, *quiet_twin;
    plain_handler *plain;
    /* jemalloc's takes flags as well. */
    size_t (*usable_size)(void *block, int flags);
    /* The position of each argument that the signature names, or NO_ARGUMENT. */
    uint8_t block_at, size_at, count_at, result_at, buffer_at, room_at;
    /* Set if another library provides malloc, and may do so by calling this function. */
    bool may_be_wrapped;
} bindings[MAX_BINDINGS] MT_LARGE;

struct call {
    const struct binding *binding;
    /* The last stands for any argument that the function does not have, and is 0. */
    uintptr_t arguments[MAX_ARGUMENTS + 1];
    uintptr_t returned;
};

/* ---- One call ---- */

MT_INLINE void run(struct call *call, any_function *function) {
    const uintptr_t *a = call->arguments;
    call->returned = function(a[0], a[1], a[2], a[3], a[4], a[5]);
}

/* Returns SIZE_MAX if the product overflows, which no allocator grants. */
MT_INLINE size_t size_of(const struct call *call) {
    const struct binding *binding = call->binding;
    size_t size = call->arguments[binding->size_at];
    if (binding->count_at != NO_ARGUMENT && __builtin_mul_overflow(size, call->arguments[binding->count_at], &size))
        return SIZE_MAX;
    return size;
}

MT_INLINE void *old_block(const struct call *call) {
    void **place = (void **)call->arguments[call->binding->result_at];
    return place ? *place : (void *)call->arguments[call->binding->block_at];
}

MT_INLINE void *new_block(const struct call *call) {
    if (call->binding->result_at == NO_ARGUMENT)
        return (void *)call->returned;
    return (int)call->returned == 0 ? old_block(call) : NULL;
}

MT_INLINE bool fills_buffer(const struct call *call) {
    const struct binding *binding = call->binding;
    bool has_room = binding->room_at == NO_ARGUMENT || call->arguments[binding->room_at];
    return call->arguments[binding->buffer_at] && has_room;
}

/* Makes the run an error. The report names the first function for which that happens. */
static void report_unfollowed(const char *name) {
    char *first = (char *)mt_state.process->unfollowed;
    if (!first[0])
        memcpy(first, name, strnlen(name, sizeof mt_state.process->unfollowed));
    mt_raise_flag(MT_FLAG_PRIVATE_ALLOCATOR_CALLS);
}

static size_t string_bytes(const void *string, unsigned traits) {
    if (traits & MT_COPIES_STRING)
        return strlen(string) + 1;
    const uint16_t *end = string;
    while (*end++)
        continue;
    return (size_t)((const char *)end - (const char *)string);
}

/* The real call comes first, with no writer held, because it may throw and because only its result gives the size of a
 * string. */
MT_INLINE void allocate(struct call *call, const struct mt_frame_link *hook) {
    enum { STRING = MT_COPIES_STRING | MT_COPIES_WIDE_STRING };
    const struct mt_signature *signature = call->binding->signature;
    /* mi_realpath copies a block from libc's realpath, and may free that one where no hook sees it. */
    bool hides_a_free = call->binding->buffer_at != NO_ARGUMENT;
    mt_thread.disabled += hides_a_free;
    run(call, call->binding->real);
    mt_thread.disabled -= hides_a_free;
    void *block = new_block(call);
    if (!block || fills_buffer(call))
        return;
    size_t size = signature->traits & STRING ? string_bytes(block, signature->traits) : size_of(call);
    if (signature->traits & MT_ROUNDS_TO_PAGES)
        size = mt_round_up(size, mt_page_size());
    if (mt_skips(size))
        return;
    if (!(signature->traits & (STRING | MT_ZEROES)))
        block = mt_clear_new_bytes(block, 0, size);
    /* The call still has the address, in case the thread is stopped once the block is recorded. */
    mt_record_new_block(hook, mt_disguise(block), size, signature->function);
}

static void *run_resize(void *argument) {
    struct call *call = argument;
    const struct binding *binding = call->binding;
    size_t kept = old_block(call) && !mt_state.sampled ? binding->usable_size(old_block(call), 0) : 0;
    run(call, binding->quiet_twin ? binding->quiet_twin : binding->real);
    void *block = new_block(call);
    return block && !(binding->signature->traits & MT_ZEROES) ? mt_clear_new_bytes(block, kept, size_of(call)) : block;
}

MT_INLINE void resize(struct call *call, const struct mt_frame_link *hook) {
    const struct mt_signature *signature = call->binding->signature;
    size_t size = size_of(call);
    if (!*mt_filter_cell(old_block(call)) && mt_skips(size)) {
        run(call, call->binding->real);
        return;
    }
    bool frees = signature->traits & MT_FREES_ON_FAILURE || (signature->traits & MT_FREES_AT_ZERO && !size);
    struct mt_resizer resizer = {run_resize, call, frees};
    if (mt_record_resize(hook, old_block(call), size, signature->function, &resizer) || !call->binding->quiet_twin)
        return;
    /* This nearly always throws. It returns only if a new-handler has made room. */
    run(call, call->binding->real);
    if (mt_is_tracking())
        report_unfollowed(signature->name);
}

static void *leave_in_place(void *call) {
    return old_block(call);
}

/* Only the result tells whether the size has changed, so the records come after the call. */
MT_INLINE void stretch(struct call *call, const struct mt_frame_link *hook) {
    size_t before = call->binding->usable_size(old_block(call), 0);
    run(call, call->binding->real);
    if (call->returned == before)
        return;
    mt_clear_new_bytes(old_block(call), before, call->returned);
    struct mt_resizer resizer = {leave_in_place, call, false};
    mt_record_resize(hook, old_block(call), call->returned, call->binding->signature->function, &resizer);
}

/* Only C's sized frees are checked. An allocator's own functions take blocks of any family, and a range of sizes. */
MT_INLINE uint64_t release_word(const struct binding *binding, size_t size) {
    if (binding->size_at == NO_ARGUMENT)
        return mt_release_word(MT_RELEASER_FREE, MT_FAMILY_ANY);
    enum mt_releaser releaser = binding->size_at == 1 ? MT_RELEASER_FREE_SIZED : MT_RELEASER_FREE_ALIGNED_SIZED;
    return mt_release_word(releaser, MT_FAMILY_MALLOC) | mt_sized(size);
}

/* Tells whether a call only does the work of an outer one, which another hook records. An allocator's functions call
 * each other, and after a tail call the caller seems to be this library. */
MT_INLINE bool is_inner(const struct binding *binding, uintptr_t caller) {
    return mt_within(binding->allocator->range, caller) || mt_within(mt_layout.library, caller) ||
           (binding->may_be_wrapped && mt_own_writer && mt_own_writer->holder);
}

MT_INLINE void act(struct call *call, const struct mt_frame_link *hook) {
    const struct mt_signature *signature = call->binding->signature;
    if ((signature->action == MT_MEASURES || signature->traits & MT_TELLS_SIZE) && mt_is_tracking())
        mt_raise_flag(MT_FLAG_USES_SLOP);
    switch (signature->action) {
    case MT_ALLOCATES:
        return allocate(call, hook);
    case MT_RESIZES:
        return resize(call, hook);
    case MT_STRETCHES:
        return stretch(call, hook);
    case MT_FREES:
        if (old_block(call) && !mt_skips_free(old_block(call), (const void *)hook->return_address))
            mt_record_free(hook, old_block(call), release_word(call->binding, size_of(call)));
        break;
    case MT_DESTROYS:
        if (mt_is_tracking()) {
            mt_raise_flag(MT_FLAG_DESTROYED_HEAP);
            report_unfollowed(signature->name);
        }
        break;
    case MT_MEASURES:
    case MT_CLEANS_UP:
        break;
    }
    run(call, call->binding->real);
}

static __attribute__((noinline)) uintptr_t handle(struct call *call, const struct mt_frame_link *hook) {
    if (is_inner(call->binding, hook->return_address))
        run(call, call->binding->real);
    else
        act(call, hook);
    /* An address that stayed on the stack could hide a leak. */
    uintptr_t returned = call->returned;
    *call = (struct call){0};
    __asm__ volatile("" : : "m"(*call));
    return returned;
}

/* ---- Plain calls. Each function is reached by a tail call, so its caller is the program. ---- */

MT_INLINE uintptr_t run_plain(uintptr_t a, uintptr_t b, uintptr_t c, const struct binding *binding) {
    return ((uintptr_t(*)(uintptr_t, uintptr_t, uintptr_t))(void *)binding->real)(a, b, c);
}

static __attribute__((noinline)) uintptr_t record_allocation(uintptr_t size, uintptr_t b, uintptr_t c,
                                                             const struct binding *binding) {
    /* jemalloc clears a block faster than we can, because it knows which pages are fresh. */
    enum { MALLOCX_ZERO = 0x40 };
    bool clears = binding->signature->traits & MT_TAKES_FLAGS && !mt_state.sampled;
    /* This has the address in case the thread is stopped once the block is recorded. */
    void *volatile block = (void *)run_plain(size, clears ? b | MALLOCX_ZERO : b, c, binding);
    if (block && !is_inner(binding, (uintptr_t)MT_CALLER)) {
        if (!clears)
            mt_clear_new_bytes(block, 0, size);
        mt_record_new_block(MT_THIS_FRAME, mt_disguise(block), size, binding->signature->function);
    }
    uintptr_t returned = (uintptr_t)block;
    block = NULL;
    return returned;
}

static uintptr_t allocate_plainly(uintptr_t size, uintptr_t b, uintptr_t c, const struct binding *binding) {
    return mt_skips(size) ? run_plain(size, b, c, binding) : record_allocation(size, b, c, binding);
}

static __attribute__((noinline)) uintptr_t record_free(uintptr_t block, uintptr_t b, uintptr_t c,
                                                       const struct binding *binding) {
    if (block && !is_inner(binding, (uintptr_t)MT_CALLER))
        mt_record_free(MT_THIS_FRAME, (void *)block, release_word(binding, binding->size_at == 1 ? b : c));
    return run_plain(block, b, c, binding);
}

static uintptr_t free_plainly(uintptr_t block, uintptr_t b, uintptr_t c, const struct binding *binding) {
    return mt_skips_free((void *)block, MT_CALLER) ? run_plain(block, b, c, binding)
                                                   : record_free(block, b, c, binding);
}

static plain_handler *plain_handler_for(const struct mt_signature *signature) {
    if (signature->action == MT_FREES)
        return free_plainly;
    bool takes_size = signature->action == MT_ALLOCATES && strcmp(signature->arguments, "s") == 0;
    return takes_size && !(signature->traits & ~MT_TAKES_FLAGS) ? allocate_plainly : NULL;
}

/* ---- The entries. Their numbers are written in octal, so that they can be pasted from digits. ---- */

#define TIMES_8(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define TIMES_32(X, n, a, b, c, d) TIMES_8(X, n##a) TIMES_8(X, n##b) TIMES_8(X, n##c) TIMES_8(X, n##d)
#define TIMES_64(X, n) TIMES_32(X, n, 0, 1, 2, 3) TIMES_32(X, n, 4, 5, 6, 7)
#define EACH_ENTRY(X) TIMES_64(X, 00) TIMES_64(X, 01) TIMES_64(X, 02) TIMES_64(X, 03)

#define DEFINE_ENTRY(n)                                                                                                \
    static uintptr_t entry_##n(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f) {         \
        return handle(&(struct call){&bindings[n], {a, b, c, d, e, f}, 0}, MT_THIS_FRAME);                             \
    }                                                                                                                  \
    static uintptr_t plain_entry_##n(uintptr_t a, uintptr_t b, uintptr_t c) {                                          \
        return bindings[n].plain(a, b, c, &bindings[n]);                                                               \
    }
EACH_ENTRY(DEFINE_ENTRY)

/* A table of addresses would cost every process a relocation for each. */
static void *entry_of(size_t index, bool is_plain) {
#define ENTRY_CASE(n)                                                                                                  \
    case n:                                                                                                            \
        return is_plain ? (void *)plain_entry_##n : (void *)entry_##n;
    switch (index) { EACH_ENTRY(ENTRY_CASE) }
    return NULL;
}

/* ---- Binding ---- */

const struct mt_interface *mt_interface_of(const struct link_map *module) {
    for (const struct mt_interface *interface = mt_interfaces; interface->marker; interface++)
        if (mt_function_in(module, interface->marker) && mt_function_in(module, interface->usable_size))
            return interface;
    return NULL;
}

/* Returns a place for a new allocator, or NULL, and frees the bindings of those that have been unloaded. */
static struct mt_allocator_module *find_place(void) {
    for (size_t i = 0; i < MAX_BINDINGS; i++)
        if (bindings[i].allocator && !bindings[i].allocator->module)
            bindings[i].allocator = NULL;
    for (size_t i = 0; i < MT_MAX_ALLOCATORS; i++)
        if (!mt_allocator_modules[i].module)
            return &mt_allocator_modules[i];
    return NULL;
}

static uint8_t position(const char *arguments, const char *letter) {
    return letter ? (uint8_t)(letter - arguments) : NO_ARGUMENT;
}

/* Completes a binding and stores it. Returns its entry, or NULL if none is left. */
static void *bind(struct binding binding, const struct mt_signature *signature, bool may_be_plain) {
    const char *letters = signature->arguments, *size = strchr(letters, 's');
    binding.signature = signature;
    binding.real = mt_function_in(binding.allocator->module, signature->name);
    if (signature->quiet_twin[0])
        binding.quiet_twin = mt_function_in(binding.allocator->module, signature->quiet_twin);
    binding.plain = may_be_plain ? plain_handler_for(signature) : NULL;
    binding.block_at = position(letters, strchr(letters, 'p'));
    binding.size_at = position(letters, size);
    binding.count_at = position(letters, size ? strchr(size + 1, 's') : NULL);
    binding.result_at = position(letters, strchr(letters, 'o'));
    binding.buffer_at = position(letters, strchr(letters, 'b'));
    binding.room_at = position(letters, strchr(letters, 'n'));
    for (size_t i = 0; i < MAX_BINDINGS; i++)
        if (!bindings[i].allocator) {
            bindings[i] = binding;
            return entry_of(i, binding.plain);
        }
    return NULL;
}

/* Memory that an allocator maps unseen would count as a root, and its free blocks would hide leaks. */
static void claim_memory_calls(const struct link_map *module) {
    static const char names[][8] = {"mmap", "mmap64", "munmap", "mremap", "sbrk"};
    for (size_t i = 0; i < mt_count(names); i++)
        mt_claim_import(module, names[i]);
}

void mt_hook_interface(const struct link_map *module, const struct mt_interface *interface, bool is_relocated) {
    /* Too large for a small stack. Only one thread at a time loads modules. */
    static MT_LARGE struct mt_rebinding list[MAX_BINDINGS];
    struct mt_allocator_module *allocator = find_place();
    if (!allocator) {
        report_unfollowed(interface->marker);
        return;
    }
    *allocator = (struct mt_allocator_module){module, mt_range_of(module)};
    struct binding common = {.allocator = allocator,
                             .usable_size = mt_function_in(module, interface->usable_size),
                             .may_be_wrapped = mt_next.module != mt_libc && mt_next.module != module};
    /* The standard names have hooks of their own in the module that provides malloc, and are what a wrapper calls. */
    const struct mt_signature *lists[] = {interface->signatures, mt_common_signatures,
                                          mt_next.module == mt_libc ? mt_standard_signatures : NULL};
    size_t count = 0;
    for (size_t i = 0; i < mt_count(lists); i++)
        for (const struct mt_signature *signature = lists[i]; signature && signature->name[0]; signature++) {
            /* An allocation that the sampler has skipped holds no writer, so a wrapper's call would count again. */
            bool counts_twice = common.may_be_wrapped && mt_state.sampled && signature->action == MT_ALLOCATES;
            void *function = mt_function_in(module, signature->name);
            bool is_hooked = mt_within(mt_layout.library, (uintptr_t)function);
            if (counts_twice || !function || is_hooked)
                continue;
            /* The calls of an allocator that is opened later to its own functions come through the entries too. After a
             * plain entry's tail call, they could not be told from the program's. */
            void *entry = bind(common, signature, is_relocated);
            if (entry)
                list[count++] = (struct mt_rebinding){signature->name, entry};
            else
                report_unfollowed(signature->name);
        }
    if (is_relocated)
        mt_rebind_references(module, list, count);
    else
        claim_memory_calls(module);
    mt_rebind_definitions(module, list, count);
}

static bool is_unhooked(const char *name) {
    if (!mt_is_unknown_function(name))
        return false;
    for (size_t i = 0; i < MT_MAX_ALLOCATORS; i++)
        if (mt_allocator_modules[i].module && mt_function_in(mt_allocator_modules[i].module, name))
            return true;
    return false;
}

void mt_check_private_calls(const struct link_map *user) {
    bool has_allocator = false;
    for (size_t i = 0; i < MT_MAX_ALLOCATORS; i++)
        has_allocator |= mt_allocator_modules[i].module != NULL;
    const char *name = has_allocator ? mt_find_import(user, is_unhooked) : NULL;
    if (name)
        report_unfollowed(name);
}
