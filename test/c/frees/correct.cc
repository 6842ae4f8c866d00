// Uses every form of new and delete rightly. Each macro replaces some of the operators.
#include <pthread.h>

#include <initializer_list>
#include <new>

#include "../young/busy.h"

#ifdef OWN_NEW
void *operator new(size_t size) { return malloc(size); }
#endif
#ifdef OWN_DELETE
void operator delete(void *block) noexcept { free(block); }
#endif
#ifdef OWN_ARRAYS
void *operator new[](size_t size) { return operator new(size); }
void operator delete[](void *block) noexcept { operator delete(block); }
#endif

static volatile int ended;
struct Counted { ~Counted() { ended = 1; } long value; };
struct alignas(128) Aligned : Counted {};
struct Base { virtual ~Base() = default; };
struct Derived : Base { char more[100]; };

template <class T> static T *kept(T *block) {
    T *volatile copy = block;
    return copy;
}

template <class T> static void every_form(size_t count) {
    delete kept(new T);
    delete kept(new (std::nothrow) T);
    delete[] kept(new T[count]);
    delete[] kept(new (std::nothrow) T[count]);
}

static void use_all() {
    for (size_t count : {0, 1, 7, 5000}) {
        every_form<char>(count);
        every_form<Counted>(count);
        every_form<Aligned>(count);
    }
    delete kept<Base>(new Derived);
    operator delete(kept(operator new(0)), size_t(0));
    operator delete(kept(operator new(5, std::nothrow)), std::nothrow);
    operator delete[](kept(operator new[](5, std::align_val_t(64))), 5, std::align_val_t(64));
    free(kept(realloc(kept(aligned_alloc(64, 64)), 100)));
    // A block outlives a realloc that fails.
    void *volatile block = malloc(8);
    if (!kept(realloc(block, size_t(1) << 62)))
        free(block);
}

// Each thread frees what the other has made.
static void *trade(void *) {
    static long *shared;
    for (int i = 0; i < 200000; i++)
        delete[] __atomic_exchange_n(&shared, new long[i % 64 ? 2 : 3000], __ATOMIC_ACQ_REL);
    return nullptr;
}

int main() {
    use_all();
    become_busy();
    use_all();
    pthread_t other;
    pthread_create(&other, nullptr, trade, nullptr);
    trade(nullptr);
    pthread_join(other, nullptr);
}
