"""Run waitress until a signal comes, and then answer the requests that have begun.

Waitress itself would drop those that wait for a thread, and never send the others' replies.
"""

import logging
import signal
import time
from typing import Any

from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.server import BaseWSGIServer

log = logging.getLogger(__name__)
IDLE_SECONDS = 0.3  # for a connection that has just opened to say something
ARRIVING_SECONDS = 20  # for a request that is on its way
STOP_SECONDS = 50  # for everything; the files in deploy/ allow a little more


class Loop:
    """Takes over SIGTERM and Ctrl+C. The second of them stops at once."""

    def __init__(self, sockets: dict[int, Any]) -> None:
        self._sockets, self._signals = sockets, 0
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._count)

    def run(self) -> None:
        while not self._signals:
            self._turn(0.5)
        self._stop_listening()
        started = time.monotonic()
        while self._signals == 1 and (waited := time.monotonic() - started) < STOP_SECONDS:
            self._turn(0.05)
            for channel in self._channels():
                if _is_idle(channel) or (waited > ARRIVING_SECONDS and not channel.requests):
                    channel.will_close = True
            if not self._channels():
                return
        log.warning("The portal stopped with %d requests unanswered.", len(self._channels()))

    def _stop_listening(self) -> None:
        known = -1
        while known < (known := len(self._sockets)):  # each turn accepts one who is in line
            self._turn(0)
        for each in list(self._sockets.values()):
            if isinstance(each, BaseWSGIServer):
                wasyncore.dispatcher.close(each)  # its own `close` would cut off the threads

    def _channels(self) -> list[Any]:
        return [each for each in list(self._sockets.values()) if isinstance(each, HTTPChannel)]

    def _turn(self, seconds: float) -> None:
        wasyncore.loop(seconds, use_poll=True, map=self._sockets, count=1)

    def _count(self, *_: object) -> None:
        self._signals += 1


def _is_idle(channel: Any) -> bool:
    busy = channel.request or channel.requests or channel.total_outbufs_len
    return not busy and time.time() - channel.last_activity > IDLE_SECONDS
