// Makes the C library allocate for itself in many ways, and frees all that it may. An argument names one thing to keep.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <iconv.h>
#include <locale.h>
#include <netdb.h>
#include <pthread.h>
#include <pwd.h>
#include <regex.h>
#include <search.h>
#include <stdio.h>
#include <time.h>
#include <wchar.h>

#include "common.h"

static const char *kept = "";

static void *do_nothing(void *argument) {
    return argument;
}

static void at_exit(void) {}

static void use_streams(void) {
    puts("hello");
    ungetc('a', stdin);
    ungetc('b', stdin);
    setvbuf(stderr, NULL, _IOFBF, 0);
    fwprintf(stderr, L"wide\n");
    FILE *file = fopen("/dev/null", "r");
    if (!is(kept, "fopen"))
        fclose(file);
}

static void use_locales(void) {
    setlocale(LC_ALL, "C.UTF-8");
    sink = strerror(12345);
    tzset();
    sink = localtime(&(time_t){0});
    static locale_t volatile locale;
    locale = newlocale(LC_ALL_MASK, "C.UTF-8", NULL);
    if (locale && !is(kept, "newlocale"))
        freelocale(locale);
    static iconv_t volatile converter;
    converter = iconv_open("UTF-16", "UTF-8");
    if (converter != (iconv_t)-1 && !is(kept, "iconv_open"))
        iconv_close(converter);
}

static void use_databases(void) {
    sink = getpwuid(0);
    static struct addrinfo *addresses;
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST};
    if (getaddrinfo("127.0.0.1", "80", &hints, &addresses) == 0 && !is(kept, "getaddrinfo"))
        freeaddrinfo(addresses);
}

static void use_the_process(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, do_nothing, NULL);
    pthread_join(thread, NULL);
    for (int i = 0; i < 40; i++)
        atexit(at_exit);
    setenv("SOME_NAME", "some value", 1);
    dlclose(dlopen("libm.so.6", RTLD_NOW | RTLD_GLOBAL));
    sink = dlopen("/no/such/library", RTLD_NOW);
    sink = dlerror();
}

static void use_results(void) {
    static regex_t pattern;
    regcomp(&pattern, "a+b", REG_EXTENDED);
    if (!is(kept, "regcomp"))
        regfree(&pattern);
    static char *text;
    if (is(kept, "malloc"))
        sink = malloc(40);
    if (is(kept, "strdup"))
        sink = strdup(kept);
    if (is(kept, "opendir"))
        sink = opendir("/");
    if (is(kept, "realpath"))
        sink = realpath(".", NULL);
    // A wide string makes the library load the locale's conversions.
    if (asprintf(&text, "%ls", L"wide") < 0)
        abort();
    if (!is(kept, "asprintf"))
        free(text);
    static char *written;
    static size_t length;
    fclose(open_memstream(&written, &length));
    if (!is(kept, "open_memstream"))
        free(written);
}

int main(int count, char **words) {
    if (count > 1)
        kept = words[1];
    use_streams();
    use_locales();
    use_databases();
    use_the_process();
    use_results();
}
