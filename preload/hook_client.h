/* Valgrind's client requests, which memtrack-valgrind honours. A request is a run of instructions that does nothing.
 * hook_client_code.c turns each into a call, and hook_client.c serves those. */
#pragma once

#include "arch_client.h"
#include "libc_modules.h"

/* Redirects a module's requests, if the run honours them. Call it before any of the module's code can run. */
void mt_redirect_requests(const struct link_map *module);
/* Call this just before the constructors of the module that has the address. */
void mt_prepare_constructors(uintptr_t address);

mt_request_handler mt_serve_request;
