"""Hand `nbgrader autograde`, `nbgrader generate_feedback` and formgrader's buttons to autograder.

nbgrader creates its exporter before it opens or copies any submission. These exporters do the whole
job at that point and leave nbgrader's own loop empty, since it follows links and stops at damaged
notebooks. They work in a new process, because formgrader calls them inside the Jupyter server.
"""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from nbconvert.exporters import Exporter
from nbgrader.converters import NbGraderException
from nbgrader.preprocessors import Execute
from traitlets.config.loader import DeferredConfigString

from autograder.course.config import CONFIG_FILE, OVERRIDES, Autograder


class Grade(Exporter):  # type: ignore[misc]
    """For `c.Autograde.exporter_class`."""

    def __init__(self, parent: Any, **options: Any) -> None:
        super().__init__(parent=parent, **options)
        if not Execute(config=parent.config).enabled:
            raise _stop(parent, "autograder always runs the notebooks: leave out --no-execute.")
        flags = ["--force"] if parent.force else []
        if Autograder(config=parent.config).unconfined:
            flags.append("--unconfined")
        _take_over(parent, "grade", *flags)


class Feedback(Exporter):  # type: ignore[misc]
    """For `c.GenerateFeedback.exporter_class`."""

    def __init__(self, parent: Any, **options: Any) -> None:
        super().__init__(parent=parent, **options)
        _take_over(parent, "feedback")


def _take_over(converter: Any, *command: str) -> None:
    found, converter.assignments = converter.assignments, {}
    directory = converter.coursedir
    folder = Path.cwd() if Path(CONFIG_FILE).exists() else Path(directory.root)
    names = sorted(
        {
            converter.init_single_notebook_resources(notebooks[0])["nbgrader"]["assignment"]
            for notebooks in found.values()
        }
    )
    for name in names:  # nbgrader takes a pattern
        done = subprocess.run(
            [sys.executable, "-P", "-m", "autograder", *command, "--json", "--", name],
            cwd=folder,
            env=os.environ | {OVERRIDES: _settings(converter)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        if done.returncode:
            raise _stop(converter, done.stderr.strip() or f"autograder died ({done.returncode}).")
        if done.stderr.strip():
            converter.log.warning("%s", done.stderr.strip())
        for each in json.loads(done.stdout)["submissions"]:
            if each["status"] == "graded":
                converter.log.info("%s: %g/%g", each["student"], each["score"], each["max_score"])
            elif each["student"] == directory.student_id:
                raise _stop(converter, f"{each['student']} is ungradable. {each['message']}")
            else:
                converter.log.warning("%s is ungradable. %s", each["student"], each["message"])


def _settings(converter: Any) -> str:
    """What nbgrader was told on its command line or by formgrader, as far as JSON can carry it."""
    directory = converter.coursedir
    sections = {
        name: dict(values) for name, values in converter.config.items() if name[0].isupper()
    }
    sections["CourseDirectory"] = directory.trait_values(config=True)
    if hasattr(converter, "create_student"):
        sections.setdefault("Autograde", {})["create_student"] = converter.create_student
    settings: dict[str, dict[str, object]] = {name: {} for name in sections}
    for name, values in sections.items():
        for key, value in values.items():
            with suppress(TypeError):  # a class or a function: the new process reads the file too
                settings[name][key] = json.loads(json.dumps(_typed(value)))
    return json.dumps(settings)


def _typed(value: object) -> object:
    """Tag text from the command line, which only the setting that receives it can interpret."""
    return {"argument": str(value)} if isinstance(value, DeferredConfigString) else value


def _stop(converter: Any, message: str) -> Exception:
    converter.log.error("%s", message)
    error: Exception = NbGraderException(message)
    return error
