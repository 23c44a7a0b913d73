import os
import threading
import time


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(5000):
            pass


def price(item):
    spin(0.1)
    return item


def checkout():
    sorted([1], key=price)


def in_worker():
    spin(0.1)


def in_child():
    spin(0.1)


def descend(depth):
    return descend(depth - 1) if depth > 1 else spin(0.1)


checkout()
descend(900)
if os.fork() == 0:
    in_child()
    os._exit(0)
os.wait()
worker = threading.Thread(target=in_worker)
worker.start()
worker.join()
