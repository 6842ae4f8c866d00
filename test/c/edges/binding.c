/* Reaches the checked functions in other ways than by a plain call. usage: binding PLUGIN */
#define _GNU_SOURCE
/* The compiler would drop a call of a pure function whose result is unused. */
#define __pure__ __nothrow__
#include <assert.h>
#include <dlfcn.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(finding, call) (printf("%d %s\n", __LINE__, finding), call)

static int (*volatile compare)(const char *, const char *) = strcmp;
static sigjmp_buf recovery;
static volatile size_t sink;

static void recover(int number) {
    siglongjmp(recovery, number);
}

int main(int count, char **words) {
    void *plugin = dlopen(words[1], RTLD_NOW | RTLD_DEEPBIND);
    void *(*address_of_strcmp)(void) = dlsym(plugin, "address_of_strcmp");
    void (*clear)(void *, size_t) = dlsym(plugin, "clear");
    assert(compare == strcmp && compare == dlsym(RTLD_DEFAULT, "strcmp"));
#ifdef __PIE__
    assert(compare == address_of_strcmp());
#endif

    char *block = memset(malloc(3), 'x', 3);
    EXPECT("strcmp read overflow", compare(block, "xxx"));
    int *wrapped_calls = dlsym(RTLD_DEFAULT, "wrapped_calls"), before = wrapped_calls ? *wrapped_calls : 0;
    EXPECT("strlen read overflow", sink = strlen(block));
    assert(!wrapped_calls || *wrapped_calls > before);

    /* A test framework goes on after a crash in libc, and so do the checks. */
    signal(SIGSEGV, recover);
    if (!sigsetjmp(recovery, 1))
        sink = strlen(words[count]);
    EXPECT("memset write overflow", clear(block, 4));
    free(block);
    return 0;
}
