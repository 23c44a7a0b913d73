"""Uses threads, signals, children and faulthandler, which sets an alternate stack."""
import faulthandler
import os
import signal
import subprocess
import threading

print([signal.getsignal(number) for number in (signal.SIGSEGV, signal.SIGABRT)])
faulthandler.enable()
signal.signal(signal.SIGUSR1, lambda number, frame: print("handled", number))
signal.raise_signal(signal.SIGUSR1)

squares = []
threads = [threading.Thread(target=lambda n=n: squares.append(n * n)) for n in range(20)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
with open("squares", "w") as file:
    print(sorted(squares), file=file)

print(subprocess.run(["cat", "squares"], capture_output=True, check=True).stdout)
child = os.fork()
if child == 0:
    os._exit(7)
print(os.waitpid(child, 0)[1])
faulthandler.disable()
