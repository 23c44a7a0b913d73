// Recovers from a nil pointer, which the runtime learns of by SIGSEGV. cgo makes it dynamic.
package main

import "C"

func read(place *int) (recovered bool) {
	defer func() { recovered = recover() != nil }()
	return *place == 1
}

func main() { println("recovered", read(nil)) }
