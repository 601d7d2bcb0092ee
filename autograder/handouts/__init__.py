"""Personal handouts: a lesson drawn anew for each student or team. See docs/handouts.md."""

from autograder.handouts.dealing import answers_for, deal, files_of
from autograder.handouts.handout import Handout
from autograder.handouts.recognising import done_on, handout_for

__all__ = ["Handout", "answers_for", "deal", "done_on", "files_of", "handout_for"]
