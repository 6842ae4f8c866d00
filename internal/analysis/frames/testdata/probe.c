#include "probe.h"
#include <stdio.h>

static char the_object[16];

void start(void)
{
    puts("ready");
    fflush(stdout);
    getchar();
}

// Each question is a trap, with its kind in rax.
void probe_name(const void *word, const void *block, unsigned long size)
{
    __asm__ volatile("int3" : : "a"(1), "D"(word), "S"(block), "d"(size));
}
void probe_locals(void) { __asm__ volatile("int3" : : "a"(2), "D"(the_object)); }
void probe_return(void) { __asm__ volatile("int3" : : "a"(3)); }
void returned(int way) { __asm__ volatile("int3" : : "a"(4), "D"((long)way)); }

int opaque(int n) { return n; }
void use(const void *p) { (void)p; }
char *object(void) { return the_object; }
