/* One thread serves two tenants, and asks what each of them holds: see docs/header.md. */
#include <memtrack.h>
#include <stdio.h>
#include <stdlib.h>

struct tenant {
    const char *name;
    void *data;
};

static void resize(struct tenant *tenant, size_t bytes) {
    memtrack_set_actor(tenant->name);
    tenant->data = realloc(tenant->data, bytes);
    size_t held = memtrack_actor_bytes();
    memtrack_set_actor(NULL);
    printf("%s holds %zu bytes\n", tenant->name, held);
}

int main(void) {
    struct tenant shop = {"shop", NULL}, blog = {"blog", NULL};
    resize(&shop, 4000);
    resize(&blog, 1000);
    resize(&shop, 2500);
    free(shop.data);
    free(blog.data);
    return 0;
}
