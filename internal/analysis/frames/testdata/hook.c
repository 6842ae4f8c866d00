void release(void *block) { __asm__ volatile("int3" : : "a"(1), "D"((char *)block + 8), "S"(block), "d"(16)); }
