// Adds to busy.go a thread that C starts, and that calls back into Go to fault there.
package main

/*
#include <pthread.h>
extern void* calledFromC(void*);
static inline void callOnNewThread(void) {
	pthread_t thread;
	if (pthread_create(&thread, 0, calledFromC, 0) == 0) pthread_join(thread, 0);
}
*/
import "C"

import (
	"fmt"
	"unsafe"
)

//export calledFromC
func calledFromC(unused unsafe.Pointer) unsafe.Pointer {
	fmt.Println("recovered on a thread of C's:", read(nil))
	return unused
}

func init() { callC = func() { C.callOnNewThread() } }
