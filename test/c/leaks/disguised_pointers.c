// A block whose start is held by a tagged, NaN-boxed or unaligned pointer is possibly lost, and so is all that it holds.
// expect: possible 40 1 in keep_counted
// expect: possible 41 1 in keep_boxed
// expect: possible 42 1 in keep_marked
// expect: possible 43 1 in keep_shifted
// expect: possible 44 1 in keep_in_thread_local
// expect: possible 90 10 in keep_packed_list
// expect: possible 61 2 in keep_parent
#include <stdint.h>
#include <stdlib.h>

struct __attribute__((packed)) node {
    char key;
    struct node *volatile next;
};

static volatile uint64_t counted, boxed, marked, shifted, parent;
static __thread volatile uint64_t local;
static struct node head __attribute__((aligned(8)));

__attribute__((noinline)) static void keep_counted(void) { counted = (uint64_t)malloc(40) | 0x1234ULL << 48; }
__attribute__((noinline)) static void keep_boxed(void) { boxed = (uint64_t)malloc(41) | 0xfffa8ULL << 44; }
__attribute__((noinline)) static void keep_marked(void) { marked = (uint64_t)malloc(42) | 1ULL << 63 | 3; }
__attribute__((noinline)) static void keep_shifted(void) { shifted = (uint64_t)malloc(43) << 16 | 0xbeef; }
__attribute__((noinline)) static void keep_in_thread_local(void) { local = (uint64_t)malloc(44) | 0x7ffcULL << 48; }

__attribute__((noinline)) static void keep_packed_list(void)
{
    for (int i = 0; i < 10; i++) {
        struct node *node = malloc(sizeof *node);
        node->key = i;
        node->next = head.next;
        head.next = node;
    }
}

__attribute__((noinline)) static void keep_parent(void)
{
    void *volatile *block = malloc(16);
    block[1] = malloc(45);
    parent = (uint64_t)block | 7ULL << 56;
}

int main(void)
{
    keep_counted();
    keep_boxed();
    keep_marked();
    keep_shifted();
    keep_in_thread_local();
    keep_packed_list();
    keep_parent();
    return 0;
}
