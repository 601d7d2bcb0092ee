"""nbgrader's gradebook and folders as views of the record.

`take_in` adds to the record whatever people have changed there, and `publish` writes the record
out. Do the first before any change to the record, so that the later of two changes wins.
"""

from autograder.views.publishing import publish, publish_people, take_in

__all__ = ["publish", "publish_people", "take_in"]
