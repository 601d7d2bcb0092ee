"""The part of the leak engine that runs inside the sandbox. It records, and decides nothing.

`rewrite` sends each call, subscript and operator of the author's code through `hooks`, which keeps
a `Tag` beside every value that matters. The `Recorder` writes what happens into a `Trace`, and
makes the changes that an `Intervention` asks for. `program` runs a file so, and `calls` a function.
"""

from autograder.tracing import calls, program

__all__ = ["calls", "program"]
