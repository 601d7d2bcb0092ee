"""The warm interpreter: imports the scientific stack once, then forks a keeper for each sandbox.

It reads nothing from the judge but descriptors, so no fork inherits anything of another run.
"""

import gc
import os
import select
import signal
import socket
import sys
import threading
import traceback

from autograder.sandbox import keeper, walls


def main() -> None:
    control = socket.socket(fileno=int(sys.argv[1]))
    confinement = walls.choose(sys.argv[2])
    if confinement.mode is not None:
        _warm(control, confinement.mode)
    sys.path[:] = ["", *sys.argv[3:]]
    sys.argv[:] = ["ipykernel_launcher.py"]
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while descriptors := socket.recv_fds(control, 1, 2)[1]:
        if os.fork() == 0:
            try:
                control.close()
                lifeline, channel = (socket.socket(fileno=each) for each in descriptors)
                keeper.keep(lifeline, channel, confinement)
            except (EOFError, ConnectionError):
                pass  # the judge has gone
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)
    os._exit(0)


def _warm(control: socket.socket, mode: str) -> None:
    """Import everything, but leave at once if the judge goes away meanwhile."""
    done, finish = os.pipe()

    def watch() -> None:
        poll = select.poll()
        poll.register(control, select.POLLHUP)
        poll.register(done, select.POLLIN)
        if any(descriptor != done for descriptor, _ in poll.poll()):
            os._exit(0)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    gc.disable()
    from autograder.sandbox.guest import warm

    warm.up(mode)
    gc.enable()
    os.close(finish)
    watcher.join()
    os.close(done)
