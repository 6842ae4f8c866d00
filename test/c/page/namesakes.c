/* Calls the two functions named init from one line. With an argument, 2,000 bytes move from one to the other. */
#include <stddef.h>

extern void (*const start_net)(size_t), (*const start_db)(size_t);

int main(int argc, char **argv) {
    (void)argv;
    void (*const starts[])(size_t) = {start_net, start_db};
    const size_t sizes[] = {argc > 1 ? 3000 : 1000, argc > 1 ? 500 : 2500};
    for (int i = 0; i < 2; i++)
        starts[i](sizes[i]);
    return 0;
}
