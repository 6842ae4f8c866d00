/* Each check prints what it expects, with the addresses that the reader needs, relative to the module. */
#include <stddef.h>
#ifdef __cplusplus
extern "C" {
#endif
/* The next allocation's block has this type. */
void expect_block(const char *label, const char *type);
/* The first instruction that touches trap's result reaches this. */
void *trap(const char *label, const char *type, const char *path);
void expect_static(const void *address, const char *description);
void keep(const void *pointer);
extern volatile size_t five;
#ifdef __cplusplus
}
#endif
