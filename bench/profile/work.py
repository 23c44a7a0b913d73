"""Parses and rewrites modules of the standard library, mostly in Python's own code."""

import ast
import difflib
import inspect
import json
import textwrap

for _ in range(20):
    for module in (ast, difflib, inspect, textwrap):
        source = inspect.getsource(module)
        tree = ast.parse(source)
        rewritten = ast.unparse(tree).splitlines()
        json.loads(json.dumps(list(difflib.unified_diff(source.splitlines(), rewritten)), indent=1))
        ast.dump(tree)
