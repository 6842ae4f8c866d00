/* Calls libc's functions at the edges of blocks, and prints the findings that it expects.
 * usage: calls sound|unsound SIZE [crowded]. A crowded heap has no guard pages left. Build it with -fno-builtin. */
#define _GNU_SOURCE
/* The compiler would drop a call of a pure function whose result is unused. */
#define __pure__ __nothrow__
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>
#include <wchar.h>

#pragma GCC diagnostic ignored "-Wunused-value"
#pragma GCC diagnostic ignored "-Wunused-result"
#pragma GCC diagnostic ignored "-Wnonnull"
#pragma GCC diagnostic ignored "-Wstringop-overread"
#pragma GCC diagnostic ignored "-Wuse-after-free"

enum { ROOM = 1 << 14, WIDE = sizeof(wchar_t), CROWD = 20000, LARGE = 25 << 20 };

static size_t n;
static char out[ROOM], xs[ROOM];
static wchar_t wide_out[ROOM], wide_xs[ROOM];
static FILE *zeros;
static int zero, sockets[2];
static volatile uintptr_t sink;
void *crowd[CROWD];

/* Each call gets new blocks of n characters, all of them x, with no terminator. */
static char *p;
static wchar_t *w;

static void renew(void) {
    free(p);
    free(w);
    p = memset(malloc(n), 'x', n);
    w = wmemset(malloc(n * WIDE), L'x', n);
}

/* Return strings of x with a given length. */
static char *text(size_t length) {
    return xs + ROOM - 1 - length;
}

static wchar_t *wide_text(size_t length) {
    return wide_xs + ROOM - 1 - length;
}

#define SOUND(...) (renew(), sink = (uintptr_t)(__VA_ARGS__))
#define UNSOUND(finding, ...) (printf("%d %s\n", __LINE__, finding), SOUND(__VA_ARGS__))

static void sound(void) {
    SOUND(memcpy(out, p, n), memmove(p, out, n), memset(p, 0, n), wmemset(w, 0, n), wmemcpy(w, wide_out, n));
    SOUND(memcpy(p + n, out, 0), memset(p - 1, 0, 0), memcmp(p + n, out, 0), memchr(p + n, 0, 0));
    SOUND(strcpy(p, text(n - 1)), strlen(p), strrchr(p, 'y'), strchr(p, 'y'), strcmp(p, text(n - 1)));
    SOUND(wcscpy(w, wide_text(n - 1)), wcslen(w), wcsrchr(w, L'y'), wcscmp(w, wide_text(n - 1)));
    SOUND(strncpy(out, p, n), wcsncpy(wide_out, w, n), strncpy(p, text(2 * n), n), strncpy(p, "", n));
    SOUND(p[1] = 0, strncpy(out, p, 2 * n), strnlen(p, SIZE_MAX), strncmp(p, text(1), SIZE_MAX));
    SOUND(p[1] = 0, strcat(p, text(n - 2)), p[1] = 0, strncat(p, text(2 * n), n - 2), p[1] = 0, strncat(p, "x", 2 * n));
    SOUND(out[0] = 0, strncat(out, p, n), strnlen(p, n), wcsnlen(w, n), strncmp(p, text(2 * n), n));
    SOUND(p[n - 1] = 'y', memchr(p, 'y', SIZE_MAX / 2), strchr(p, 'y'), rawmemchr(p, 'y'), strpbrk(p, "yz"));
    SOUND(p[n - 1] = 'y', strspn(p, "x"), strcspn(p, "y"), strstr(p, "xxy"), strcasestr(p, "XY"));
    SOUND(p[n - 1] = 'y', strcmp(p, text(2 * n)), strcasecmp(p, text(2 * n)), memcmp(p, text(2 * n), 2 * n));
    SOUND(w[n - 1] = L'y', wmemchr(w, L'y', 2 * n), wcschr(w, L'y'), wmemcmp(w, wide_text(2 * n), 2 * n));
    SOUND(memrchr(p - 1, 'x', n + 1));
    SOUND(snprintf(out, ROOM, "%.*s", (int)n, p), snprintf(p, n, "%s", text(2 * n)), snprintf(p, 2 * n, "x"));
    SOUND(fwrite(p, 1, n, zeros), fflush(zeros), fread(p, n, 1, zeros), write(zero, p, n), read(zero, p, n));
    SOUND(writev(zero, (struct iovec[]){{p, n}, {p + n, 0}}, 2), readv(zero, NULL, 1));
    SOUND(p[n - 1] = 0, access(p, F_OK), stat(p, &(struct stat){0}), access(NULL, F_OK), open((char *)1, O_RDONLY));
    FILE *short_file = fmemopen(xs, n, "r");
    SOUND(fread(p, 1, 2 * n, short_file));
    fclose(short_file);
}

static void unsound(void) {
    UNSOUND("memcpy read overflow", memcpy(out, p, n + 1));
    UNSOUND("memcpy write overflow", memcpy(p + 1, out, n));
    UNSOUND("memcpy read underflow", memcpy(out, p - 1, 2));
    UNSOUND("memmove write underflow", memmove(p - 8, out, n));
    UNSOUND("mempcpy read overflow", mempcpy(out, p + n, 1));
    UNSOUND("__memcpy_chk read overflow", __builtin___memcpy_chk(out, p, n + 1, ROOM));
    UNSOUND("memset write overflow", memset(p, 0, n + 1));
    UNSOUND("wmemset write overflow", wmemset(w, 0, n + 1));
    UNSOUND("wmemcpy read overflow", wmemcpy(wide_out, w, n + 1));
    UNSOUND("strcpy write overflow", strcpy(p, text(n)));
    UNSOUND("strcpy read overflow", strcpy(out, p));
    UNSOUND("stpcpy read underflow", p[0] = 0, stpcpy(out, p - 1));
    UNSOUND("wcscpy write overflow", wcscpy(w, wide_text(n)));
    UNSOUND("strncpy write overflow", strncpy(p, "", n + 1));
    UNSOUND("strncpy read overflow", strncpy(out, p, n + 1));
    UNSOUND("wcsncpy read overflow", wcsncpy(wide_out, w, n + 1));
    UNSOUND("strcat write overflow", p[1] = 0, strcat(p, text(n - 1)));
    UNSOUND("strncat write overflow", p[1] = 0, strncat(p, text(2 * n), n - 1));
    UNSOUND("wcscat write overflow", w[1] = 0, wcscat(w, wide_text(n - 1)));
    UNSOUND("memcmp read overflow", memcmp(text(2 * n), p, n + 1));
    UNSOUND("wmemcmp read overflow", wmemcmp(w, wide_text(2 * n), n + 1));
    UNSOUND("strcmp read overflow", strcmp(p, text(n)));
    UNSOUND("strncmp read overflow", strncmp(text(2 * n), p, n + 1));
    UNSOUND("strcasecmp read overflow", memset(p, 'X', n), strcasecmp(p, text(n)));
    UNSOUND("wcscmp read overflow", wcscmp(w, wide_text(n)));
    UNSOUND("strlen read overflow", strlen(p));
    UNSOUND("strnlen read overflow", strnlen(p, n + 1));
    UNSOUND("wcslen read overflow", wcslen(w));
    UNSOUND("strchr read overflow", strchr(p, 'y'));
    UNSOUND("strrchr read overflow", strrchr(p, 'x'));
    UNSOUND("memchr read overflow", memchr(p, 'y', n + 1));
    UNSOUND("memrchr read underflow", memrchr(p - 1, 'y', n));
    UNSOUND("strstr read overflow", strstr(p, "xyz"));
    UNSOUND("strspn read overflow", strspn(p, "x"));
    UNSOUND("fwrite read overflow", fwrite(p, 1, n + 1, zeros), fflush(zeros));
    UNSOUND("fread write overflow", fread(p, 1, n + 1, zeros));
    UNSOUND("recv write overflow", send(sockets[0], xs, n + 1, 0), recv(sockets[1], p, n + 1, 0));
    UNSOUND("writev read overflow", writev(zero, (struct iovec[]){{xs, 1}, {p, n + 1}}, 2));
    /* These would fail if a guard page stayed in their way. */
    UNSOUND("send read overflow", send(sockets[0], p, n + 1, 0) == (ssize_t)n + 1 || puts("short"));
    UNSOUND("read write overflow", read(zero, p, n + 1) == (ssize_t)n + 1 || puts("short"));
    UNSOUND("access read use-after-free", strcpy(p, "/"), free(p), access(p, F_OK) == 0 || puts("failed"), p = NULL);
    UNSOUND("open read use-after-free", strcpy(p, "/"), free(p), close(open(p, O_RDONLY)) && puts("failed"), p = NULL);
    UNSOUND("fopen read overflow", fopen(p, "r"));
    UNSOUND("readlink write overflow", readlink("/proc/self/exe", p, n + 1));
    char *large = calloc(1, LARGE), *other = calloc(1, LARGE + 1);
    UNSOUND("memcmp read overflow", memset(other, 0, LARGE), memcmp(large, other, LARGE + 1));
    UNSOUND("write read overflow", write(zero, large, LARGE + 1));
    UNSOUND("write read overflow", write(zero, large, LARGE + 100));
    free(large), free(other);
    /* libc's own calls are checked too. */
    UNSOUND("strnlen read use-after-free", p[1] = 0, free(p), snprintf(out, ROOM, "%.0s%.1s", "", p + 1), p = NULL);
    UNSOUND("strlen read use-after-free", p[0] = 0, free(p), fputs(p, zeros), p = NULL);
    UNSOUND("memset write use-after-free", free(p), memset(p, 0, n), p = NULL);
}

int main(int count, char **words) {
    n = strtoul(words[2], NULL, 10);
    memset(xs, 'x', ROOM - 1);
    wmemset(wide_xs, L'x', ROOM - 1);
    zero = open("/dev/zero", O_RDWR);
    zeros = fdopen(zero, "r+");
    socketpair(AF_UNIX, SOCK_STREAM, 0, sockets);
    for (int i = 0; count > 3 && i < CROWD; i++)
        crowd[i] = malloc(1);
    (strcmp(words[1], "sound") == 0 ? sound : unsound)();
    return 0;
}
