/* The process's arguments and variables, readable before libc has started. */
#pragma once

#include <stdbool.h>

extern void *__libc_stack_end;

#pragma GCC visibility push(hidden)

char **mt_arguments(void);
char **mt_variables(void);
/* Returns a variable's value, or NULL if it is unset or empty. */
const char *mt_getenv(const char *name);
bool mt_has_settings(void);
/* Adds "NAME=value", which must outlive the call, without using the heap. */
void mt_add_variable(char *assignment);
unsigned long mt_auxiliary_value(unsigned long type);

#pragma GCC visibility pop
