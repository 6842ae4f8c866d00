// Linked into another program, this makes that program's blocks young from the start of main.
#include "busy.h"

__attribute__((constructor)) static void start_busy(void) {
    become_busy();
}
