# usage: mixed.py LIBRARY ORACLE [damaged]. Threads in all kinds of Python frames, and one that holds
# the GIL in native code. faulthandler writes their stacks to ORACLE.
import asyncio
import ctypes
import faulthandler
import os
import sys
import threading
import time

library = ctypes.PyDLL(sys.argv[1])
forever = threading.Lock()
forever.acquire()
started = []


def wait():
    started.append(1)
    forever.acquire()


def descend(depth):
    if depth:
        return descend(depth - 1)
    wait()


class Cart:
    def __init__(self):
        sorted([1, 2], key=lambda _: self.größe)

    @property
    def größe(self):
        return next(self.商品())

    def 商品(self):
        yield [
            wait()
            for _ in range(1)
        ]


async def fetch():
    await asyncio.sleep(0)
    wait()


def far_down():
    exec(compile("\n" * 5000 + "wait()", "<made up>", "exec"))


def read_row():
    oracle = open(sys.argv[2], "w")
    faulthandler.dump_traceback(oracle); library.enter(on_call)


@ctypes.PYFUNCTYPE(None)
def on_call():
    if sys.argv[3:] == ["damaged"]:
        code = read_row.__code__
        words = (ctypes.c_size_t * 24).from_address(id(code))
        words[list(words).index(id(code.co_name))] = 8
    library.stop("WAIT" in os.environ)


def catch():
    try:
        yield
    except ValueError:
        wait()


def delegate():
    yield from catch()


def throw(generator):
    next(generator)
    generator.throw(ValueError())


works = [lambda: descend(40), Cart, lambda: asyncio.run(fetch()), far_down]
works.append(lambda: list(map(throw, [delegate()])))
for work in works:
    threading.Thread(target=work, daemon=True).start()
while len(started) < len(works):
    time.sleep(0.01)
time.sleep(0.05)
read_row()
