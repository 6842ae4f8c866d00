// Prints data sources as the kernel's own header composes them.
#include <linux/perf_event.h>
#include <stdio.h>

#define S PERF_MEM_S
#define LOAD S(OP, LOAD)

static void print(const char *name, unsigned long long source) { printf("%s %llu\n", name, source); }

int main(void) {
    print("nothing", S(OP, NA) | S(LVL, NA) | S(SNOOP, NA) | S(LOCK, NA) | S(TLB, NA) | S(LVLNUM, NA));
    print("prefetch", S(OP, PFETCH) | S(LVL, HIT) | S(LVL, L1));
    print("l1", LOAD | S(LVL, HIT) | S(LVL, L1) | S(LVLNUM, L1) | S(SNOOP, NONE) | S(TLB, HIT) | S(TLB, L1) | S(TLB, L2));
    print("buffer", LOAD | S(LVL, HIT) | S(LVL, LFB));
    print("l2", LOAD | S(LVL, HIT) | S(LVL, L2));
    print("contended", LOAD | S(LVL, HIT) | S(LVL, L3) | S(LVLNUM, L3) | S(SNOOP, HITM) | S(LOCK, LOCKED));
    print("ram", LOAD | S(LVL, HIT) | S(LVL, LOC_RAM) | S(SNOOP, MISS) | S(TLB, MISS) | S(TLB, WK));
    print("far", LOAD | S(LVL, HIT) | S(LVL, REM_RAM2) | S(SNOOP, HIT));
    print("forwarded", LOAD | S(LVL, HIT) | S(LVLNUM, ANY_CACHE) | S(REMOTE, REMOTE) | S(SNOOPX, FWD));
    print("store", S(OP, STORE) | S(LVL, MISS) | S(LVL, L1) | S(TLB, MISS) | S(TLB, OS));
    union perf_mem_data_src fields = {.mem_op = PERF_MEM_OP_LOAD, .mem_lvl_num = PERF_MEM_LVLNUM_PMEM, .mem_remote = 1};
    print("persistent", fields.val);
    return 0;
}
