"""The part of the leak engine that runs inside the sandbox: recording and distorting."""

from autograder.tracing import calls, flow
from autograder.tracing.distortion import distort, relabel
from autograder.tracing.recorder import Recorder
from autograder.tracing.records import Plan, Trace, pack, unpack_trace

__all__ = [
    "Plan",
    "Recorder",
    "Trace",
    "calls",
    "distort",
    "flow",
    "pack",
    "relabel",
    "unpack_trace",
]
