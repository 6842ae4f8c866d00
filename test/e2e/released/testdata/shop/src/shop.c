/* Plays the scenes that its arguments name. It uses no stdio, so every block on its heap is its own. */
#include <memtrack.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "text.h"

struct order {
    struct order *next;
    char *customer;
    long cents;
    char address[72];
};

struct catalogue {
    long version;
    struct order *orders;
    char *prices[3];
};

struct catalogue *catalogue;
struct order *history;
char *cursor;
static __thread char *scratch;
static void *volatile sink;
static char packets[1024] __attribute__((aligned(16)));

static struct order *new_order(struct order *next) {
    struct order *order = xmalloc(sizeof *order);
    order->next = next;
    order->customer = text_new("a customer");
    return order;
}

static void lose_orders(void) {
    struct order *orders = NULL;
    for (int i = 0; i < 4; i++)
        orders = new_order(orders);
}

static inline __attribute__((always_inline)) void lose_receipt(size_t bytes) {
    sink = zalloc(bytes);
}

static void check_out(void) {
    for (int i = 0; i < 3; i++)
        lose_receipt(5000);
}

static void load_config(void) {
    sink = realloc(malloc(10), 700);
}

static void vendor_init(void) {
    sink = aligned_alloc(64, 128);
}

static void parse_nested(int depth) {
    if (depth > 0)
        parse_nested(depth - 1);
    else
        sink = malloc(33);
}

static void open_catalogue(void) {
    catalogue = zalloc(sizeof *catalogue);
    for (int i = 0; i < 5; i++)
        catalogue->orders = new_order(catalogue->orders);
    catalogue->prices[1] = malloc(2048);
    cursor = (char *)malloc(300) + 100;
    scratch = malloc(50);
}

static void lose_coupon(void) {
    sink = text_new("ten per cent off");
}

static void take_packets(const char *space, int frees) {
    for (int i = 1; i <= 4; i++)
        memtrack_track_alloc(packets + 128 * i, 96, space);
    while (frees--)
        memtrack_track_free(packets + 128, space);
}

static void remember_visit(void) {
    struct order *visit = zalloc(sizeof *visit);
    visit->next = history;
    history = visit;
}

static void serve(const char *loop, int requests) {
    while (requests--) {
        memtrack_iteration_begin(loop);
        free(xmalloc(400));
        remember_visit();
        memtrack_iteration_end(loop);
    }
}

static void work_for(const char *tenant, size_t bytes) {
    memtrack_set_actor(tenant);
    free(malloc(bytes));
    memtrack_set_actor(NULL);
}

static void import_stock(void) {
    for (int i = 0; i < 2000; i++) {
        sink = malloc(1000);
        if (i % 4)
            free(sink);
    }
}

static void lose_hostile(void);
static void lose_many(void);

/* Overwrites the dead frames, where a copy of a pointer would keep its block alive. */
static void scrub(void) {
    volatile char frames[16384];
    for (size_t i = 0; i < sizeof frames; i++)
        frames[i] = 0;
    sink = NULL;
}

/* Returns true in the child, and false in the parent once the child has ended. */
static int in_child(void) {
    if (fork() == 0)
        return 1;
    wait(NULL);
    return 0;
}

/* Prints the pid and the addresses of a heap member, a global and a local, and waits for a signal. */
static void wait_for_questions(void) {
    char line[80], *end = line + sizeof line;
    unsigned long values[] = {(unsigned long)&end, (unsigned long)&history, (unsigned long)&catalogue->orders->cents, getpid()};
    *--end = '\n';
    for (int i = 0; i < 4; i++) {
        for (; values[i]; values[i] /= 10)
            *--end = '0' + values[i] % 10;
        *--end = ' ';
    }
    if (write(1, end, line + sizeof line - end) > 0)
        pause();
}

#define HOSTILE "<b>\"&'%0A]]>\033[31m\377\n::error::x ##[error]\342\200\256|`;"
#define SCENE(name) (strcmp(*argv, name) == 0)

int main(int argc, char **argv) {
    (void)argc;
    while (*++argv) {
        if (SCENE("leaks")) {
            lose_orders();
            check_out();
            load_config();
            vendor_init();
            parse_nested(6);
        }
        if (SCENE("keep"))
            open_catalogue();
        if (SCENE("config"))
            load_config();
        if (SCENE("coupon"))
            lose_coupon();
        if (SCENE("pool"))
            take_packets("packets", 1);
        if (SCENE("double-free"))
            take_packets("packets", 3);
        if (SCENE("grow"))
            serve("request", 24);
        if (SCENE("actors")) {
            work_for("north", 40000);
            work_for("south", 1000);
        }
        if (SCENE("import"))
            import_stock();
        if (SCENE("many"))
            lose_many();
        if (SCENE("deep"))
            parse_nested(5000);
        if (SCENE("hostile")) {
            lose_hostile();
            take_packets(HOSTILE, 1);
            serve(HOSTILE, 12);
            work_for(HOSTILE, 10);
        }
        if (SCENE("fork") && in_child()) {
            lose_coupon();
            scrub();
            return 0;
        }
        if (SCENE("kill") && in_child()) {
            load_config();
            raise(SIGKILL);
        }
        if (SCENE("run") && *++argv && in_child())
            return execl(*argv, *argv, "config", NULL);
        if (SCENE("die"))
            raise(SIGKILL);
        if (SCENE("fail"))
            return 3;
        scrub();
        if (SCENE("wait"))
            wait_for_questions();
    }
    return 0;
}

#define LOSE(n) static void lose_##n(void) { sink = malloc(n); }
#define CALL(n) lose_##n();
#define TEN(each, n) each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7) each(n##8) each(n##9)
#define MANY(each) TEN(each, 1) TEN(each, 2) each(30) each(31)
MANY(LOSE)
static void lose_many(void) { MANY(CALL) }

static void lose_in_odd_file(void);
static void lose_hostile(void) {
    sink = malloc(66); /* "<b>]]></script> ::error::g ##[error]h `x` | y */
    lose_in_odd_file();
}

#line 7 "src/a\"b'<c>&%0A::d,e]]>\033[31m\377\n::error::f.c"
static void lose_in_odd_file(void) {
    sink = malloc(24);
}
