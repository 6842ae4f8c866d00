// usage: step CALL ACTION. Makes one call of the allocator again and again. Each time, a signal handler does the action
// at the next of the hook's instructions, which the processor's trap flag stops at one by one.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <ucontext.h>

#include "../trees/common.h"
#include "busy.h"
#include "memtrack.h"

enum { TRAP_FLAG = 0x100, WARM_UP = 50, MOST_STEPS = 4000 };

LOSER(lose, 33)

static const char *call, *action;
static void (*ignore_object)(const void *);
static uintptr_t hooks_start, hooks_end;
static volatile int steps_left;
// Every block that is in use is held here, so no scan may find a leak.
static void *volatile ignored, *volatile blocks[MOST_STEPS];
static volatile size_t too_large = PTRDIFF_MAX;

static struct memtrack_stats get_stats(void) {
    struct memtrack_stats stats;
    CHECK(memtrack_get_stats(&stats));
    return stats;
}

// The collector opens the table, if it may, before it answers the request.
static void ask_for_table(void) {
    become_busy();
    get_stats();
}

static void on_step(int number, siginfo_t *details, void *context) {
    (void)number, (void)details;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    uintptr_t pc = (uintptr_t)registers[REG_RIP];
    if (pc < hooks_start || pc >= hooks_end || --steps_left != 0)
        return;
    registers[REG_EFL] &= ~TRAP_FLAG;
    if (is(action, "scan"))
        CHECK(memtrack_check() == 0);
    else
        ignore_object(ignored); // This closes the table.
    if (is(action, "reopen"))
        ask_for_table();
}

static void find_hooks(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    uintptr_t hook = (uintptr_t)dlsym(RTLD_DEFAULT, "malloc");
    while (hook >= hooks_end)
        CHECK(fscanf(maps, "%lx-%lx%*[^\n]", &hooks_start, &hooks_end) == 2);
    fclose(maps);
}

// Leaves one block in the place.
__attribute__((noinline)) static void make_call(void *volatile *place, long flag) {
    int is_malloc = is(call, "malloc"), is_free = is(call, "free"), is_realloc = is(call, "realloc");
    *place = is_malloc ? NULL : malloc(40);
    __asm__ volatile("pushfq; or %0, (%%rsp); popfq" : : "r"(flag) : "memory", "cc");
    if (is_malloc)
        *place = malloc(40);
    else if (is_free)
        free(*place);
    else if (is_realloc)
        *place = realloc(*place, 200);
    else
        CHECK(!realloc(*place, too_large));
    __asm__ volatile("pushfq; andq %0, (%%rsp); popfq" : : "i"(~TRAP_FLAG) : "memory", "cc");
    if (is_free)
        *place = malloc(100);
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    call = argv[1];
    action = argv[2];
    ignore_object = (void (*)(const void *))dlsym(RTLD_DEFAULT, "__lsan_ignore_object");
    ignored = malloc(1);
    find_hooks();
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    struct memtrack_stats before = get_stats();
    int steps = 0;
    for (; steps_left == 0; steps++) {
        CHECK(steps < MOST_STEPS);
        ask_for_table();
        steps_left = steps + 1;
        for (volatile int i = 0; i <= WARM_UP; i++) {
            free(blocks[steps]);
            make_call(&blocks[steps], i == WARM_UP ? TRAP_FLAG : 0);
        }
    }
    // A block that the collector has missed makes an invalid free, and one that it has kept wrongly makes a leak.
    for (int i = 0; i < steps; i++) {
        free(blocks[i]);
        blocks[i] = NULL;
    }
    struct memtrack_stats after = get_stats();
    CHECK(steps > 20 && after.live_bytes == before.live_bytes);
    CHECK(after.allocations - before.allocations == after.frees - before.frees);
    lose();
    say(find_table().bytes ? "young" : "records");
    return 0;
}
