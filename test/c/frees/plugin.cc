// Makes and ends objects for host.cc. With OPERATORS, it has operators of its own, which are declared with that word.
#include <cstdlib>
#include <new>

#ifdef OPERATORS
#ifndef ONLY_DELETE
OPERATORS void *operator new(size_t size) { return malloc(size); }
#endif
#ifndef ONLY_NEW
OPERATORS void operator delete(void *block) noexcept { free(block); }
OPERATORS void operator delete(void *block, size_t) noexcept { free(block); }
#endif
#endif

extern "C" {
int *plugin_new() { return new int; }
int *plugin_new_array() { return new int[3]; }
void plugin_delete(int *block) { delete block; }
void plugin_delete_unsized(int *block) { operator delete(block); }
void plugin_delete_array(int *block) { delete[] block; }
}
