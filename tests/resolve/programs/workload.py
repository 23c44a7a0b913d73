# Keeps many parts of the interpreter busy.
import collections
import json
import os
import pickle
import re
import signal
import sys

rows = [{"id": n, "name": f"row {n}", "tags": ("a", 1.5 * n)} for n in range(3)]
for turn in range(sys.maxsize):
    if turn == 20:
        os.kill(os.getpid(), signal.SIGSTOP)
    text = json.dumps(rows)
    sorted(json.loads(text), key=lambda row: -row["id"])
    collections.Counter(re.findall(r"\w+", text)).most_common(2)
    pickle.loads(pickle.dumps(rows))
    eval(compile(f"{turn} ** 30 // 7", "", "eval"))
    "%s %r" % (text.upper().split(","), {1, 2} | {turn})
