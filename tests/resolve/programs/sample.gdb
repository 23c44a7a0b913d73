# Interrupts the program again and again, and prints "stack" and a JSON array of its frames each time.
# Then it writes the file "core".
set backtrace past-main on
handle SIGSTOP stop nopass
handle SIGALRM stop nopass
run
python
import json, os, signal, threading

for sample in range(int(os.environ["SAMPLES"])):
    threading.Timer(0.001 + sample % 7 / 5000, os.kill, (gdb.selected_inferior().pid, signal.SIGALRM)).start()
    gdb.execute("continue", to_string=True)
    frames = []
    frame = gdb.newest_frame()
    while frame is not None:
        if frame.type() != gdb.INLINE_FRAME:
            frames.append([hex(frame.pc()), frame.type() == gdb.TAILCALL_FRAME])
        frame = frame.older()
    print("stack", json.dumps(frames))
end
gcore core
