# Prints "argument CALL NAME KIND VALUE DOUBT", between tabs, for each scalar argument with a value.
# CALL is the thread, how many frames on the stack lie further in, the pc of a tail call or else 0,
# and how many inlined calls deep it is. DOUBT is "none" unless gdb is known to go wrong there.
set backtrace past-main on
python
import re
KINDS = {gdb.TYPE_CODE_INT: "number", gdb.TYPE_CODE_BOOL: "number", gdb.TYPE_CODE_CHAR: "number",
         gdb.TYPE_CODE_PTR: "pointer", gdb.TYPE_CODE_REF: "pointer",
         gdb.TYPE_CODE_RVALUE_REF: "pointer", gdb.TYPE_CODE_ENUM: "enum", gdb.TYPE_CODE_FLT: "real"}

def describe(value):
    kind = KINDS.get(value.type.strip_typedefs().code)
    if kind is None or value.is_optimized_out or "<synthetic" in value.format_string(raw=True):
        return None
    if value.type.strip_typedefs().code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        value = value.referenced_value().address
    if kind == "enum":
        return kind, f"{int(value)} {str(value).split('::')[-1]}"
    return kind, repr(float(value)) if kind == "real" else int(value)

def doubt_about(symbol, frame, has_called):
    frame.select()
    try:
        whole = gdb.execute(f"info address {symbol.name}", to_string=True)
    except gdb.error:
        return "none"
    ranges = re.findall(r"Range (0x\w+)-(0x\w+): (.*?)(?=Range |\Z)", whole, re.DOTALL)
    pc = frame.pc() - has_called
    here = "".join(text for start, end, text in ranges if int(start, 16) <= pc < int(end, 16))
    location = here if ranges else whole
    if "entry_value" in location:
        # gdb takes the caller's registers from the function that the call is inlined in.
        return "inlined" if frame.type() == gdb.INLINE_FRAME else "none"
    is_overwritten = re.search(r"\$(r[acd]x|r[sd]i|r[89]|r1[01]|xmm\d+)\b", location)
    is_by_gcc = frame.find_sal().symtab.producer.startswith("GNU")
    return "stale" if has_called and is_overwritten and not is_by_gcc else "none"

def arguments_of(frame, has_called):
    try:
        block = frame.block()
    except RuntimeError:
        return
    while block.function is None:
        block = block.superblock
    symbols = [symbol for symbol in block if symbol.is_argument and symbol.name]
    for symbol in symbols:
        # clang gives all parameters of a pack one name.
        if sum(other.name == symbol.name for other in symbols) > 1:
            continue
        try:
            described = describe(frame.read_var(symbol))
        except (gdb.error, TypeError):
            continue
        if described:
            yield symbol.name, *described, doubt_about(symbol, frame, has_called)

for thread in gdb.selected_inferior().threads():
    thread.switch()
    frame = gdb.newest_frame()
    index = -1
    calls = []
    while frame is not None:
        calls.append(frame)
        if frame.type() != gdb.INLINE_FRAME:
            is_tail_call = frame.type() == gdb.TAILCALL_FRAME
            index += 0 if is_tail_call else 1
            for depth, call in enumerate(reversed(calls)):
                place = f"{thread.ptid[1]} {index} {frame.pc() if is_tail_call else 0} {depth}"
                for argument in arguments_of(call, index > 0 or is_tail_call):
                    print("argument", place, *argument, sep="\t")
            calls = []
        frame = frame.older()
end
