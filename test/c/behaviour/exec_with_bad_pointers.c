// An exec that is given a bad pointer fails with EFAULT, as when an array lacks its final NULL.
// cflags: -O1 -g -w
// expect: none
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static int is_refused(const char *path, char **arguments, char **variables)
{
    return execve(path, arguments, variables) == -1 && errno == EFAULT;
}

int main(void)
{
    void *bad = (void *)8;
    char *good[] = {"A=b", NULL}, *unended[] = {"A=b", bad};
    int refused = is_refused(bad, good, good) && is_refused("/bin/sh", bad, good) && is_refused("/bin/sh", good, bad) &&
                  is_refused("/bin/sh", unended, good) && is_refused("/bin/sh", good, unended);
    puts(refused ? "ok" : "a bad pointer was not refused");
    return 0;
}
