/* Never allocates, so the collector knows it only from the mappings. */
struct counters { long hits, misses; };
struct counters library_totals[2];
__thread struct counters library_local;

void *library_static(void) { return &library_totals[1].misses; }
void *library_tls(void) { return &library_local.misses; }
