// A plugin that ends where a page does, and is too large for any gap between the other modules.
char pages[1 << 20] __attribute__((aligned(4096)));
