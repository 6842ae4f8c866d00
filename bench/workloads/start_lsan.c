// Preloaded alone, LeakSanitizer can be called before it has started. This library starts it.
void __lsan_init(void);

__attribute__((constructor)) static void start(void) {
    __lsan_init();
}
