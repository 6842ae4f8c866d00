// Each new fails at first, and succeeds once the new-handler has made room.
#include <sys/resource.h>

#include <cstdio>
#include <new>

static void limit(rlim_t bytes) {
    rlimit now;
    getrlimit(RLIMIT_DATA, &now);
    now.rlim_cur = bytes < now.rlim_max ? bytes : now.rlim_max;
    setrlimit(RLIMIT_DATA, &now);
}

struct Large { char bytes[1 << 28]; };

int main() {
    std::set_new_handler([] {
        limit(RLIM_INFINITY);
        puts("retried");
    });
    limit(sizeof(Large));
    delete new Large;
    limit(sizeof(Large));
    delete[] new Large[1];
    limit(sizeof(Large));
    delete[] new (std::nothrow) Large[1];
}
