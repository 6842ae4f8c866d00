// This heap lies at low addresses, which a table of numbers passes through when it is read at an odd offset. Such numbers
// hold nothing, but a packed list and a tagged pointer still do.
// cflags: -O1 -g -fno-pie -no-pie
// expect: possible 90 10 in keep_packed_list
// expect: possible 42 1 in keep_tagged
// expect: definite 2400 100 in lose
#include <stdint.h>
#include <stdlib.h>

enum { NUMBERS = 1 << 16 };

struct __attribute__((packed)) node {
    char key;
    struct node *volatile next;
};

static struct node *volatile head;
static volatile uint64_t *volatile numbers;
static void *volatile sink;
static volatile uint64_t tagged;

__attribute__((noinline)) static void keep_packed_list(struct node *first)
{
    for (int i = 0; i < 10; i++) {
        struct node *node = malloc(sizeof *node);
        node->key = i;
        node->next = first->next;
        first->next = node;
    }
}

__attribute__((noinline)) static void keep_tagged(void)
{
    tagged = (uint64_t)malloc(42) | 1ULL << 63 | 3;
}

__attribute__((noinline)) static void lose(void)
{
    for (int i = 0; i < 100; i++)
        sink = malloc(24);
}

int main(void)
{
    head = calloc(1, sizeof *head);
    keep_packed_list(head);
    keep_tagged();
    lose();
    // From the byte before it, each number reads as 256 times as much.
    numbers = malloc(NUMBERS * sizeof *numbers);
    for (int i = 0; i < NUMBERS; i++)
        numbers[i] = ((uintptr_t)sink >> 8) - NUMBERS / 8 + i / 2;
    sink = NULL;
    return 0;
}
