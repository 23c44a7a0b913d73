"""The Python process that the benchmark inspects. Usage: target.py THREADS LIBRARY"""

import ctypes
import queue
import sys
import threading
import time


def descend(depth: int, path: int) -> None:
    if depth == 0:
        queue.Queue[None]().get()
    elif path % 2 == 0:
        descend(depth - 1, path // 2)
    else:
        descend(depth - 1, path // 2)


PR_SET_PTRACER = 0x59616D61
ctypes.CDLL(None).prctl(PR_SET_PTRACER, ctypes.c_ulong(-1))
for index in range(int(sys.argv[1]) - 1):
    threading.Thread(target=descend, args=(10, index), daemon=True).start()
time.sleep(0.5)
print("ready", flush=True)
ctypes.CDLL(sys.argv[2]).watch_for_pauses()
