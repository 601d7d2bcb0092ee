"""All that a notebook finds when it starts."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from msgspec import structs

from autograder.digests import digest, files_digest
from autograder.judge.transcript import Transcript
from autograder.model import Assignment, Program
from autograder.model.assignment import USUAL_FOLDER
from autograder.notebooks import Rebuilt, write_notebook
from autograder.sandbox import Sandbox, Session


@dataclass(frozen=True)
class Setting:
    assignment: Assignment
    sandbox: Sandbox
    student: str
    files: Mapping[str, bytes | Path]
    checked: Collection[str]  # the test cells that have checks
    # Of several notebooks: what the earlier ones did to the files, whether hidden tests may have
    # shaped that, and why it may be incomplete.
    left: bytes | None = None
    private: bool = False
    hindrance: str | None = None
    transcript: Transcript | None = None

    @classmethod
    def of(
        cls,
        assignment: Assignment,
        sandbox: Sandbox,
        student: str,
        rebuilt: Rebuilt,
        checked: Collection[str],
    ) -> Self:
        notebooks = {f"{each.name}.ipynb": write_notebook(each) for each in rebuilt.notebooks}
        files: dict[str, bytes | Path] = {**rebuilt.files, **notebooks, **assignment.supplied}
        files |= assignment.handout.files if assignment.handout else {}
        left = b"" if len(notebooks) > 1 else None
        return cls(assignment, sandbox, student, files, checked, left)

    @property
    def public(self) -> "Setting":
        return replace(self, left=None, private=False) if self.private else self

    def digest(self, without: Collection[str] = ()) -> str:
        """Of all that the first cell finds, apart from shared folders and the files `without`."""
        assignment = self.assignment
        files = {
            ascii(name): _version(self.files[name]) for name in self.files.keys() - set(without)
        }
        place = ascii((assignment.working_folder, assignment.name, self.student))
        machine = assignment.environment, assignment.limits, self.sandbox.wanted
        return digest(files, place, machine)

    def open(self) -> Session:
        assignment, limits = self.assignment, self.assignment.limits
        template = assignment.working_folder or f"{USUAL_FOLDER}/{assignment.name}"
        parts = template.replace("{student_id}", self.student.replace("/", "_")).split("/")
        return self.sandbox.open(
            self.files,
            # Room for our own: each snapshot, and the calls that it has yet to reap.
            structs.replace(limits, processes=limits.processes + 3 * len(self.checked)),
            assignment.private,
            folder="/".join(_folder_name(part) for part in parts if part not in ("", ".", "..")),
            shared=assignment.shared,
            left=self.left,
        )


def _version(file: bytes | Path) -> tuple[str, int]:
    if isinstance(file, bytes):
        return digest(bytes(file)), isinstance(file, Program)
    return files_digest(file), file.stat().st_mode


def _folder_name(name: str) -> str:
    return name.replace("\0", "_").encode(errors="replace")[:255].decode(errors="ignore")
