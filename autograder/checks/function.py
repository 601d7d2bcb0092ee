"""A function in a sandbox, called as if it were here."""

import hashlib
import operator
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NoReturn

import cloudpickle
import msgspec
from cachetools import LRUCache

from autograder.checks.outcomes import Crashed, OverLimit, ReferenceFailed
from autograder.model import Finding, Limits
from autograder.sandbox import Error, Raised, Stopped, inside
from autograder.sandbox.codec import decode
from autograder.sandbox.explain import explain_limit
from autograder.sandbox.process import Callee
from autograder.sandbox.wire import Garbled

# What a request led to: an encoded value, an exception or a limit.
Outcome = tuple[bytes, bytes] | Error | Finding
# Something that a check asked of a function, which can be asked of another.
Question = Callable[["Function"], Any]


@dataclass(eq=False)
class Function:
    """Each call runs in a fresh fork of the notebook. A repeated call is answered from memory."""

    name: str
    cell: int | None  # the number of its answer cell
    limits: Limits
    _fork: Callable[[], Callee]
    _memo: MutableMapping[bytes, Outcome]
    _key: bytes = b""  # tells it from the others that share its memo
    _trusted: bool = False
    _tidy: Callable[[], None] = lambda: None
    # The reference's: other accepted conventions, and the known mistakes.
    variants: list["Function"] = field(default_factory=list)
    mistakes: dict[str, "Function"] = field(default_factory=dict)
    # Also the reference's: the cases of each check and draw, so that they are made once.
    chosen: MutableMapping[object, list[Any]] = field(default_factory=lambda: LRUCache(16))
    # The student's: what the checks asked, for recognising a known mistake.
    questions: list[Question] = field(default_factory=list)
    _recording: bool = True
    _open: list["_Conversation"] = field(default_factory=list)
    _worked: bool = False
    _overruns: int = 0
    _given_up: Finding | None = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._start(partial(inside.call_answer, self.name, None, args, kwargs, 0), True)

    def through(self, wrapper: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Run `wrapper(function, *args, **kwargs)` in the sandbox."""
        return self._start(partial(inside.call_answer, self.name, wrapper, args, kwargs, 0), False)

    def value(self) -> Any:
        """The answer itself, where it is a variable."""
        return self._start(partial(inside.answer, self.name), True)

    @property
    def relatives(self) -> list["Function"]:
        return [*self.variants, *self.mistakes.values()]

    @contextmanager
    def unrecorded(self) -> Iterator[None]:
        """Leave the calls made within out of `questions`."""
        was, self._recording = self._recording, False
        try:
            yield
        finally:
            self._recording = was

    def forgive(self) -> None:
        """Forget the calls that ran out of time, where that may have been our doing."""
        self._overruns, self._given_up = 0, None

    def release(self) -> None:
        """End the processes that were kept for their handles."""
        while self._open:
            self._open.pop().close()

    def _start(self, request: Callable[[], Any], record: bool) -> Any:
        conversation = _Conversation(self)
        if record and self._recording and not self._key:
            self.questions.append(conversation.repeat)
        return conversation.ask(cloudpickle.dumps(request))

    def _note(self, outcome: Outcome) -> None:
        """An endless loop would otherwise cost the whole limit again in every call."""
        if isinstance(outcome, Finding) and not self._trusted:
            self._overruns += 1
            if self._overruns > self._worked:
                self._given_up = outcome
        self._worked |= isinstance(outcome, tuple)

    def _fail(self, outcome: Error | Finding) -> NoReturn:
        wrong = Crashed(outcome) if isinstance(outcome, Error) else OverLimit(outcome)
        if self._trusted:
            said = wrong.finding
            place = f" in cell {said.cell}, line {said.line}" if said.line else ""
            problem = said.detail or said.message
            raise ReferenceFailed(f"the solution of {self.name} failed{place}: {problem}")
        raise wrong


class _Conversation:
    """The requests to one process: a call, and then uses of the handles that it returned.

    The process is started only when memory has no answer, and is then brought up to date.
    """

    def __init__(self, function: Function) -> None:
        self.function = function
        self.requests: list[bytes] = []
        self.key = function._key
        self.process: Callee | None = None
        self.served = 0
        self.has_handles = False

    def ask(self, request: bytes) -> Any:
        function = self.function
        self.requests.append(request)
        self.key = hashlib.sha256(self.key + request).digest()
        try:
            try:
                outcome: Outcome | None = function._memo[self.key]
            except KeyError:
                outcome = function._given_up
            if outcome is None:
                outcome = self.catch_up()
                function._note(outcome)
                if not (function._trusted and isinstance(outcome, Finding)):
                    function._memo[self.key] = outcome
            if not isinstance(outcome, tuple):
                function._fail(outcome)
            try:
                return decode(msgspec.msgpack.decode(outcome[0]), outcome[1], self.handle)
            except Garbled:
                function._fail(Error("TypeError", "the result cannot be read as plain data"))
        finally:
            if not self.has_handles:
                self.close()

    def repeat(self, other: Function) -> list[Any]:
        conversation = _Conversation(other)
        return [conversation.ask(request) for request in self.requests]

    def catch_up(self) -> Outcome:
        function, seconds = self.function, self.function.limits.call_seconds
        try:
            if self.process is None:
                if not function._open:
                    function._tidy()
                self.process, self.served = function._fork(), 0
                function._open.append(self)
            for request in self.requests[self.served : -1]:
                with suppress(Raised):
                    self.process.call_pickled(request, seconds)
            self.served = len(self.requests)
            tree, arrays = self.process.call_pickled(self.requests[-1], seconds)
            return msgspec.msgpack.encode(tree), arrays
        except Raised as raised:
            return raised.error
        except Stopped as stop:
            return explain_limit(stop.reason, function.limits, seconds, stop.error)

    def handle(self, index: int, type_name: str) -> "Handle":
        self.has_handles = True
        return Handle(self, index, type_name)

    def close(self) -> None:
        if self.process is not None:
            self.process.close()
            self.process = None
        if self in self.function._open:
            self.function._open.remove(self)


class Handle:
    """An object that stayed in the sandbox. Attributes, calls and indexing are passed on to it."""

    def __init__(self, conversation: _Conversation, index: int, type_name: str) -> None:
        self._conversation, self._index = conversation, index
        self.type_name = type_name

    def _use(self, operation: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        request = partial(inside.use_held, self._index, operation, args, kwargs)
        return self._conversation.ask(cloudpickle.dumps(request))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._use(getattr, name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._use(operator.call, *args, **kwargs)

    def __getitem__(self, key: Any) -> Any:
        return self._use(operator.getitem, key)

    def __iter__(self) -> Iterator[Any]:
        items = self._use(list)
        return iter(items if isinstance(items, list) else [])

    def has(self, name: str) -> bool:
        return self._use(hasattr, name) is True

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Handle cannot be an argument: each call has a process of its own")

    def __repr__(self) -> str:
        return f"<{self.type_name}>"
