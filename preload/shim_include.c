/* cgo compiles only the C files in a package's own folder. */
#include "../shim.c"
