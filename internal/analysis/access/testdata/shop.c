/* Prints the addresses of its code and data, and waits until its input is closed. The tests make up the samples. */
#include <stdio.h>
#include <stdlib.h>

struct item {
    struct item *next;
    long price, stock;
};

struct item *items;
long sales[8];
static void *allocating_call;

/* With optimisation, the access is the first instruction of each of these. */
long load_price(const struct item *item) { return item->price; }
void store_stock(struct item *item, long stock) { item->stock = stock; }
long load_long(const long *number) { return *number; }
void do_nothing(void) {}

#ifdef __x86_64__
/* This load overwrites the only register that has its address. */
extern const char load_next[], after_load_next[];
__asm__(".text\nload_next: .cfi_startproc\nmov (%rdi), %rdi\nafter_load_next: ret\n.cfi_endproc");
#endif

__attribute__((noinline)) void *allocate(size_t size) {
    allocating_call = __builtin_return_address(0);
    return calloc(1, size);
}

#define SHOW(address) printf("%s %p\n", #address, (void *)address)

int main(void) {
    long local = 0;
    items = allocate(4 * sizeof *items);
    SHOW(items), SHOW(sales), SHOW(&local), SHOW(allocating_call);
    SHOW(load_price), SHOW(store_stock), SHOW(load_long), SHOW(do_nothing), SHOW(allocate);
#ifdef __x86_64__
    SHOW(load_next), SHOW(after_load_next);
#endif
    fclose(stdout);
    return getchar() != EOF;
}
