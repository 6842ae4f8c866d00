void probe(const char *label);
extern volatile int calls;

/* Each call is followed by a store, so that none becomes a jump. */
static inline __attribute__((always_inline)) void new_node(const char *label) {
    probe(label); /* @new_node */
    calls++;
}
