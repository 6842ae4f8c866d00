/* The process's arguments, environment and auxiliary vector. They can be read before libc has initialised itself. */
#pragma once

#include "base.h"

char **mt_arguments(void);
char **mt_variables(void);
/* Returns the value of the first variable of that name, or NULL. The array may be NULL. */
const char *mt_value_in(char *const variables[], const char *name);
/* Returns a variable's value, or NULL if it is unset or empty. One that is hidden from the program comes first. */
const char *mt_getenv(const char *name);
/* Tells whether any MEMTRACK_ variable is set. */
bool mt_has_settings(void);
/* Sets a variable without using the heap. The text "NAME=value" is not copied. Returns the memory that was mapped for a
 * larger array, or an empty range. */
struct mt_range mt_add_variable(char *assignment);
/* Like getauxval, but leaves errno alone. */
unsigned long mt_auxiliary_value(unsigned long type);
