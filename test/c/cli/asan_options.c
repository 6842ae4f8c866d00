/* The way that many projects give AddressSanitizer its options. It hides a preloaded library's function of this name. */
const char *__asan_default_options(void) {
    return "abort_on_error=1";
}
