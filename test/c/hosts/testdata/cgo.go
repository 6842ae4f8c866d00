// This program loses one C block, and holds another from Go's heap. With an argument it leaves through os.Exit.
package main

/*
#include <stdlib.h>
static void *volatile sink;
__attribute__((noinline)) static void lose_in_c(void) { sink = malloc(432); sink = NULL; }
*/
import "C"

import (
	"fmt"
	"os"
	"runtime"
	"unsafe"
)

var kept []unsafe.Pointer

func main() {
	kept = append(kept, C.malloc(55))
	C.free(unsafe.Pointer(C.CString("freed")))
	C.lose_in_c()
	runtime.GC()
	fmt.Println("ok")
	if len(os.Args) > 1 {
		os.Exit(3)
	}
}
