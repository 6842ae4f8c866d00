// A handler exits on an alternate stack from malloc, which only the kernel knows. That stack, the block on it and the
// block in the interrupted frame are all in use.
// expect: none
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static void on_signal(int number)
{
    void *volatile held = malloc(370);
    _exit(held && number == SIGUSR1 ? 0 : 1);
}

__attribute__((noinline)) static void install(void)
{
    stack_t alternate = {.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
    sigaltstack(&alternate, NULL);
    sigaction(SIGUSR1, &action, NULL);
    ((volatile stack_t *)&alternate)->ss_sp = NULL;
}

int main(void)
{
    install();
    void *volatile held = malloc(371);
    raise(SIGUSR1);
    free(held);
    return 1;
}
