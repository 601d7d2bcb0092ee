"""The portal's job that keeps the linked LMS courses up to date."""

import logging
import threading
import time
from datetime import timedelta

from autograder import times
from autograder.lms.lti import courses, outbox, roster
from autograder.lms.lti.status import status
from autograder.model import UserError
from autograder.record import Record

log = logging.getLogger(__name__)
LOOK_SECONDS = 10  # at least, between two looks for grades to send
LOOK_SHARE = 0.02  # of one core, at most, that those looks take
READ_EVERY = timedelta(minutes=15)  # the roster and the columns


class Sender:
    def __init__(self, record: Record, stopped: threading.Event, quiet_for: float) -> None:
        self._record, self._stopped, self._quiet_for = record, stopped, quiet_for
        self._woken = threading.Event()
        self.trouble, self.needs_attention = "", False

    def wake(self) -> None:
        self._woken.set()

    def run(self) -> None:
        while not self._stopped.is_set():
            self._woken.clear()
            started = time.thread_time()
            try:
                self.step()
                self.needs_attention = any(each.has_trouble for each in status(self._record))
                self.trouble = ""
            except Exception as error:
                if not self._stopped.is_set() and self.trouble != str(error):
                    log.error("%s", error, exc_info=None if isinstance(error, UserError) else error)
                self.trouble, self.needs_attention = str(error), True
            rest = (time.thread_time() - started) / LOOK_SHARE
            if not self._stopped.is_set():
                self._woken.wait(min(max(LOOK_SECONDS, rest), 60))

    def step(self) -> None:
        record = self._record
        if not courses.linked(record) or not (lock := record.course.state.try_lock("lti")):
            return
        try:
            for course in courses.linked(record):
                if course.read is None or times.now() - course.read > READ_EVERY:
                    roster.read(record, course)
                outbox.send(record, course, quiet_for=self._quiet_for, stopped=self._stopped.is_set)
        finally:
            lock.release()
