/* The glibc side of libc.h. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libc.h"
#include "libc_environment.h"
#include "libc_modules.h"

int __cxa_at_quick_exit(void (*handler)(void *, int), void *module);

/* libc's own definition of a function, even if a hook or the program has replaced it. */
#define LIBC(name) ((__typeof__(&name))mt_symbol_in(mt_libc, #name))

/* glibc's struct dl_find_object on 64-bit processors. Headers before 2.35 lack it. */
struct found_object {
    unsigned long long flags;
    void *start, *end;
    struct link_map *map;
    void *frame_index;
    unsigned long long reserved[7];
};

struct link_map *mt_libc;
uintptr_t mt_coroutine_end;
struct mt_thread_fields mt_thread_fields;
bool mt_caches_mappings;
const char *mt_single_threaded;
/* _dl_find_object, or NULL before glibc 2.35. */
static int (*find_object)(void *, struct found_object *);

/* Makes a coroutine that never runs, to see what return address it is given. */
static void find_coroutine_end(void) {
    ucontext_t context = {0};
    uintptr_t stack[16];
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    LIBC(makecontext)(&context, mt_find_libc, 0);
    mt_coroutine_end = mt_return_address_on_entry(&context);
    /* Left on the stack, it would pass for a coroutine of the program's. */
    explicit_bzero(&context, sizeof context);
    explicit_bzero(stack, sizeof stack);
}

/* glibc describes a field to debuggers by three numbers: its bits, its count and its offset. */
static uint16_t offset_of_field(const char *descriptor) {
    const uint32_t *numbers = mt_symbol_in(mt_libc, descriptor);
    return numbers ? (uint16_t)numbers[2] : 0;
}

/* glibc exports these descriptors from 2.34 on. */
static void find_thread_fields(void) {
    const uint32_t *size = mt_symbol_in(mt_libc, "_thread_db_sizeof_pthread");
    if (size)
        mt_thread_fields = (struct mt_thread_fields){(uint16_t)*size, offset_of_field("_thread_db_pthread_list"),
                                                     offset_of_field("_thread_db_pthread_tid"),
                                                     offset_of_field("_thread_db_pthread_cancelhandling")};
}

/* Returns the text that follows "NAME=" in GLIBC_TUNABLES, or NULL. */
static const char *tunable(const char *name_and_sign) {
    const char *tunables = mt_getenv("GLIBC_TUNABLES"), *found = tunables ? strstr(tunables, name_and_sign) : NULL;
    return found ? found + strlen(name_and_sign) : NULL;
}

void mt_find_libc(void) {
    mt_libc = mt_find_symbol(mt_executable(), "gnu_get_libc_version").module;
    find_object = mt_find_symbol(mt_libc, "_dl_find_object").address;
    mt_single_threaded = mt_find_initial(mt_executable(), "__libc_single_threaded").address;
    find_coroutine_end();
    find_thread_fields();
    mt_caches_mappings = tunable("glibc.malloc.tcache_max=") != NULL;
}

bool mt_find_module(uintptr_t address, struct mt_module *module) {
    struct found_object found;
    if (!find_object)
        return mt_search_modules(address, module);
    if (find_object((void *)address, &found) != 0)
        return false;
    *module = (struct mt_module){found.map, {(uintptr_t)found.start, (uintptr_t)found.end}, found.frame_index};
    return true;
}

/* Offsets from the thread pointer, which on x86-64 points to the start of struct pthread. */
enum { TID_OFFSET = 0x2d0, STACK_FIELDS_FROM = 0x400, STACK_FIELDS_TO = 0x800, MAX_ABOVE_THREAD_POINTER = 0x4000 };

int mt_recorded_tid(void) {
    return *(const int *)(mt_thread_pointer() + (mt_thread_fields.tid ? mt_thread_fields.tid : TID_OFFSET));
}

/* The fields stackblock and stackblock_size move between versions of glibc. So we search for two adjacent words that
 * describe a block of memory which ends with struct pthread itself. The next word is guardsize. */
struct mt_range mt_stack_of(uintptr_t self, size_t *guard_bytes) {
    for (uintptr_t at = self + STACK_FIELDS_FROM; at < self + STACK_FIELDS_TO; at += 8) {
        uintptr_t start = ((const uintptr_t *)at)[0], size = ((const uintptr_t *)at)[1];
        if (start > size && start < self && start + size - self - STACK_FIELDS_TO < MAX_ABOVE_THREAD_POINTER) {
            *guard_bytes = ((const uintptr_t *)at)[2];
            return (struct mt_range){start, self};
        }
    }
    *guard_bytes = 0;
    return (struct mt_range){0, 0};
}

struct mt_range mt_thread_stack(void) {
    size_t guard_bytes;
    return mt_stack_of(mt_thread_pointer(), &guard_bytes);
}

/* pthread_create sets this word of the thread control block, in both the old thread and the new one. */
bool mt_knows_other_threads(void) {
    enum { MULTIPLE_THREADS_OFFSET = 0x18 };
    return *(const int *)(mt_thread_pointer() + MULTIPLE_THREADS_OFFSET) != 0;
}

/* Its functions have only hidden versions. Programs bind to those, but a lookup by name skips them, so we go by the
 * file's name. */
bool mt_has_debug_allocator(void) {
    const struct link_map *self = mt_this_library();
    for (const struct link_map *module = mt_executable(); module != self; module = module->l_next)
        if (strstr(module->l_name, "libc_malloc_debug.so"))
            return true;
    return false;
}

/* glibc fills new blocks with the complement of a tunable, or else of MALLOC_PERTURB_. */
unsigned char mt_fill_byte(void) {
    const char *digits = tunable("glibc.malloc.perturb=");
    digits = digits ? digits : mt_getenv("MALLOC_PERTURB_");
    unsigned perturb = digits ? mt_parse_decimal(digits) : 0;
    return perturb ? (unsigned char)~perturb : 0;
}

void mt_run_at_exit(void (*handler)(int status, void *unused)) {
    LIBC(on_exit)(handler, NULL);
}

void mt_run_at_quick_exit(void (*handler)(void *unused, int status)) {
    LIBC(__cxa_at_quick_exit)(handler, NULL);
}

/* fcloseall is the clean-up that exit does. fflush(NULL) would wait for a thread that is blocked in fgets. */
void mt_flush_streams(void) {
    fcloseall();
}

/* The library has no PT_INTERP, so we run the loader and give it the library's path. */
void mt_exec_this_library(char **variables) {
    const char *loader = mt_loader() ? mt_loader()->l_name : "";
    const char *arguments[] = {loader, mt_this_library()->l_name, NULL};
    mt_syscall(SYS_execve, loader, arguments, variables);
}

const char *mt_abort_message(void) {
    const struct {
        unsigned bytes;
        char text[];
    } *const *message = mt_symbol_in(mt_libc, "__abort_msg");
    return message && *message ? (*message)->text : NULL;
}
