"""Errors whose message is written for a person."""


class UserError(Exception):
    """The command cannot do its job. The message names the cause and what to do about it."""


class Ungradable(UserError):
    """One submission cannot be graded fairly. Its student reads the message too."""


class WorkerLost(Exception):
    """This one submission could not be graded, because its worker was killed. The others go on."""
