# Prints "frame THREAD PC FILE LINE FUNCTION", between tabs, for each frame of each thread.
set backtrace past-main on
python
for thread in gdb.selected_inferior().threads():
    thread.switch()
    frame = gdb.newest_frame()
    while frame is not None:
        # gdb infers these from call-site information; they are not on the stack.
        if frame.type() != gdb.TAILCALL_FRAME:
            place = frame.find_sal()
            path = place.symtab.filename if place.symtab else ""
            print("frame", thread.ptid[1], frame.pc(), path, place.line, frame.name() or "", sep="\t")
        frame = frame.older()
end
