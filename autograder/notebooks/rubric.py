"""The rubric of a written answer, as the instructor lists it in the notebook."""

import re

from autograder.model import Cell

# In a code cell the list is a comment. An indented line continues the item above it.
_COMMENT = re.compile(r"^[ \t]*# ?", re.MULTILINE)
_ITEM = re.compile(
    r"^[ \t]*[-*+] +\[ *([-+−]?(?:\d+\.?\d*|\.\d+)) *\] +(\S.*(?:\n[ \t]+(?![-*+] )\S.*)*)",
    re.MULTILINE,
)


def without_items(cell: Cell) -> str:
    """The instructor's text, for a page that shows the items as markers have since changed them."""
    if cell.cell_type == "code":
        return cell.code
    return re.sub(r"(?m)^\W*Rubric\W*\Z", "", _ITEM.sub("", cell.code).strip()).strip()


def rubric_items(cell: Cell) -> list[tuple[float, str]]:
    """The points and text of each line such as `- [1.5] Names the leak.`, in order."""
    text = _COMMENT.sub("", cell.code) if cell.cell_type == "code" else cell.code
    return [
        (float(points.replace("−", "-")), " ".join(wording.split()))
        for points, wording in _ITEM.findall(text)
    ]
