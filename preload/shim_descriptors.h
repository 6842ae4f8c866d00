/* What the hook of syscall needs from those of descriptors. */
#pragma once

/* Takes the arguments of syscall. Returns a function to call in its place, or NULL. */
void *mt_descriptor_syscall(long number, long a, long b, long c);
