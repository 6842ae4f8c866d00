// The strings of a large environment are lost after a vfork child has run a program with them.
// cflags: -O1 -g -fno-builtin
// expect: definite 4000 500 in make_variable
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COUNT = 500 };

static char *variables[COUNT + 1];

__attribute__((noinline)) static void make_variable(char **place)
{
    *place = strcpy(malloc(8), "A=b");
}

int main(void)
{
    static char *arguments[] = {"sh", "-c", "", NULL};
    for (int i = 0; i < COUNT; i++)
        make_variable(&variables[i]);
    if (vfork() == 0)
        _exit(execve("/bin/sh", arguments, variables));
    wait(NULL);
    memset(variables, 0, sizeof variables);
    return 0;
}
