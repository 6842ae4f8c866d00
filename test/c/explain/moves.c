/* In these cases the pointer has many holders before the last. */
#include <unistd.h>

#include "cases.h"

struct entry {
    struct entry *next, *previous;
    unsigned key;
};

struct table {
    struct entry **buckets;
    unsigned size, count;
};

APART void grow(struct table *table) {
    unsigned size = table->size * 2;
    struct entry **buckets = calloc(size, sizeof *buckets);
    for (unsigned i = 0; i < table->size; i++)
        for (struct entry *entry = table->buckets[i], *next; entry; entry = next) {
            next = entry->next;
            entry->next = buckets[entry->key % size];
            buckets[entry->key % size] = entry;
        }
    free(table->buckets);
    table->buckets = buckets;
    table->size = size;
}

APART void insert(struct table *table, unsigned key) {
    if (++table->count > 2 * table->size)
        grow(table);
    struct entry *entry = calloc(1, sizeof *entry);
    entry->key = key;
    entry->next = table->buckets[key % table->size];
    table->buckets[key % table->size] = entry;
}

APART int erase(struct table *table, unsigned key) {
    struct entry **link = &table->buckets[key % table->size];
    while ((*link)->key != key)
        link = &(*link)->next;
    struct entry *entry = *link;
    *link = entry->next;
    entry->next = NULL;
    use(entry);
    if (key == 7 * 13)
        return 1; // hash_table: out-of-scope
    free(entry);
    return 0;
}

static void hash_table(void) {
    struct table table = {calloc(2, sizeof *table.buckets), 2, 0};
    for (unsigned i = 0; i < 3000; i++)
        insert(&table, i * 13);
    for (unsigned i = 3000; i-- > 0;)
        no = erase(&table, i * 13);
    free(table.buckets);
}

static int compare(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

APART char *number(unsigned value) {
    char *text = malloc(16);
    snprintf(text, 16, "%04u", value);
    return text;
}

static void sorted(void) {
    enum { COUNT = 1000 };
    char **names = malloc(COUNT * sizeof *names);
    for (unsigned i = 0; i < COUNT; i++)
        names[i] = number(i * 7 % COUNT);
    qsort(names, COUNT, sizeof *names, compare);
    for (unsigned i = 0; i < COUNT; i++)
        if (i != 500)
            free(names[i]);
    free(names); // sorted: holder-freed names[500]
    use(NULL);
}

struct pair {
    char *front, *back;
} screen;

APART void flip(void) {
    char *front = screen.front;
    screen.front = screen.back;
    screen.back = front;
}

/* Far more moves than a trail may stop for. */
static void busy(void) {
    screen.front = malloc(24);
    for (int i = 0; i < 5000001; i++)
        flip();
    screen.back = NULL; // busy: overwritten screen.back
    use(&screen);
}

static void lost_while_busy(void) {
    screen.front = malloc(24);
    for (int i = 0; i < 2000; i++) {
        flip();
        if (i == 1500 * yes)
            screen.back = NULL; // lost_while_busy: overwritten screen.back
    }
}

static void too_busy(void) {
    screen.front = malloc(24);
    for (int i = 0; i < 5000000; i++) {
        flip();
        if (i == 4000000 * yes)
            screen.back = NULL;
    }
}

APART void send_job(int pipe) {
    char *job = calloc(1, 24);
    no = (int)write(pipe, &job, sizeof job);
}

APART int receive_job(int pipe) {
    char *job;
    if (read(pipe, &job, sizeof job) < 0)
        abort();
    if (*(volatile char *)job == 0) {
        use(job);
        return 1; // through_pipe: out-of-scope job
    }
    free(job);
    return 0;
}

static void through_pipe(void) {
    int ends[2];
    if (pipe(ends))
        abort();
    send_job(ends[1]);
    no = receive_job(ends[0]);
}

APART struct entry *ring_new(void) {
    struct entry *first = calloc(1, sizeof *first);
    first->next = first->previous = first;
    for (int i = 0; i < 50; i++) {
        struct entry *entry = calloc(1, sizeof *entry);
        *entry = (struct entry){.next = first, .previous = first->previous};
        first->previous->next = entry;
        first->previous = entry;
    }
    return first;
}

struct entry *cursor;

static void ring(void) {
    cursor = ring_new();
    for (int i = 0; i < 20; i++) {
        use(&cursor);
        cursor = cursor->next;
    }
    use(&cursor);
    cursor = NULL; // ring: overwritten cursor
    use(&cursor);
}

/* The heap is too large to be read whole at each move. */
static void large_heap(void) {
    enum { COUNT = 400000 };
    struct entry *list = NULL;
    for (unsigned i = 0; i < COUNT; i++) {
        struct entry *entry = calloc(1, 100);
        entry->next = list;
        list = entry;
        if (i == COUNT / 2)
            entry->previous = (struct entry *)number(i);
    }
    for (struct entry *next; list; list = next) {
        next = list->next;
        free(list); // large_heap: holder-freed list->previous
    }
}

MAIN(CASE(hash_table), CASE(sorted), CASE(busy), CASE(lost_while_busy), CASE(too_busy), CASE(through_pipe), CASE(ring),
     CASE(large_heap))
