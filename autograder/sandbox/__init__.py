"""Runs untrusted notebooks in confined forks of a warm interpreter.

The modules here are the judge's side. `walls` builds the confinement, `guest` runs within it, and
`inside` is what other code that runs there may use.
"""

from autograder.sandbox.notebook import RestartingKernel
from autograder.sandbox.process import Killed, Process, Raised, Stopped
from autograder.sandbox.session import Sandbox, Session
from autograder.sandbox.wire import CellRun, Error

__all__ = [
    "CellRun",
    "Error",
    "Killed",
    "Process",
    "Raised",
    "RestartingKernel",
    "Sandbox",
    "Session",
    "Stopped",
]
