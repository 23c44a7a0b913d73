// Recovers from nil pointers in many goroutines, while another can be stopped only by a signal.
package main

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
)

// Replaced by busy_cgo.go, if that is built too.
var callC = func() {}

func read(place *int) (recovered bool) {
	defer func() { recovered = recover() != nil }()
	return *place == 1
}

func main() {
	go func() {
		for {
		}
	}()
	var recovered int32
	var group sync.WaitGroup
	for index := 0; index < 50; index++ {
		group.Add(1)
		go func() {
			defer group.Done()
			// Never unlocked, so that threads end too.
			runtime.LockOSThread()
			callC()
			if read(nil) {
				atomic.AddInt32(&recovered, 1)
			}
		}()
	}
	group.Wait()
	runtime.GC()
	fmt.Println("recovered", recovered)
}
