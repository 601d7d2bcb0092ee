"""The server's log, which has no token in it even if an error quotes one."""

import logging
import re

_SECRETS = re.compile(
    r"""
      (?<=\?) [\w.%-]+ = [^\s'"<>]+                # the query of an address
    | (?<=://) [^\s/@:]* : [^\s/@]+ (?=@)          # a password in one
    | (?<=Bearer\ ) [\w.~+/=-]{8,}
    | \b eyJ [\w-]+ \. [\w.-]+                     # a JSON Web Token, or our cookie
    | \b [0-9a-f]{64} \b                           # a link's token, or the course's secret
    | (?<=\[parameters:\ ) .*                      # what SQLAlchemy was asked to store
    """,
    re.VERBOSE,
)
_NAMED = re.compile(
    r"""((?:token|secret|password|assertion|verifier|\bcode)(?:=|['"]:\s*['"]))[^\s'"&]+""", re.I
)


class _WithoutSecrets(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _NAMED.sub(r"\1[hidden]", _SECRETS.sub("[hidden]", super().format(record)))


def start_logging() -> None:
    """To standard error, unless the course's configuration has set up handlers of its own."""
    logging.basicConfig()
    for handler in logging.getLogger().handlers:
        handler.setFormatter(_WithoutSecrets("%(asctime)s %(levelname)s %(message)s"))
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns of every short wait
