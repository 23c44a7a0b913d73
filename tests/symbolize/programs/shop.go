// Prints an address in an inlined call, and then its frames as Go's own tables have them.
package main

import "runtime"

var callers [8]uintptr

func tax() int { return runtime.Callers(1, callers[:]) }

//go:noinline
func add() int { return tax() + 1 }

func main() {
	add()
	println(callers[0] - 1)
	frames := runtime.CallersFrames(callers[:2])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		print(frame.Function, " ", frame.File, ":", frame.Line, "\n")
	}
}
