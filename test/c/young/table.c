// usage: table CASE. Each case becomes busy, does one thing that concerns the young table, and loses one block.
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "busy.h"

static void *volatile kept[100000];

__attribute__((noinline)) static void lose(void) {
    void *volatile block = malloc(33);
    block = NULL;
    (void)block;
}

static void keep_many(void) {
    for (size_t i = 0; i < sizeof kept / sizeof *kept; i++)
        kept[i] = malloc(40);
}

// Sets cells, which are the table's last 8 MiB, and leaves the directory before them alone.
static void scribble(int byte) {
    struct table table = find_table();
    memset(table.start + table.bytes - (8 << 20), byte, 1 << 20);
}

static void rest_until_table_is_given_back(void) {
    printf("%s\n", find_table().resident_kib > 1000 ? "resident" : "absent");
    while (find_table().resident_kib > 100)
        usleep(50000);
}

int main(int argc, char **argv) {
    const char *name = argc > 1 ? argv[1] : "";
    if (strcmp(name, "limited") == 0)
        setrlimit(RLIMIT_AS, &(struct rlimit){1UL << 30, 1UL << 30});
    if (strcmp(name, "sandboxed") == 0)
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    become_busy();
    keep_many();
    for (long i = 0; strcmp(name, "old") == 0 && i < 40000000; i++) {
        void *volatile block = malloc(1);
        free(block);
    }
    lose();
    if (strcmp(name, "zeroed") == 0 || strcmp(name, "garbled") == 0)
        scribble(name[0] == 'z' ? 0 : 0x5a);
    if (strcmp(name, "idle") == 0)
        rest_until_table_is_given_back();
    printf("%s\n", find_table().bytes ? "young" : "records");
    return 0;
}
