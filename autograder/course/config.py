"""Read `nbgrader_config.py` as nbgrader does, except that a broken file is an error."""

import inspect
import json
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cloudpickle
from jupyter_core.paths import jupyter_config_path
from nbgrader.apps.baseapp import NbGrader
from nbgrader.coursedir import CourseDirectory
from nbgrader.preprocessors import Execute
from traitlets import Bool, Float, Integer, List, Unicode
from traitlets.config import Application, Config, Configurable
from traitlets.config.loader import DeferredConfigString

from autograder.model import Limits, UserError
from autograder.notebooks.timeouts import as_seconds

CONFIG_FILE = "nbgrader_config.py"
# nbgrader reads this one too, and still does when it skips the other for an error.
BUTTONS_FILE = "nbgrader_config.json"
BUTTONS = """\
{
  "Autograde": {"exporter_class": "autograder.course.buttons.Grade"},
  "GenerateFeedback": {"exporter_class": "autograder.course.buttons.Feedback"}
}
"""
# JSON with the settings that nbgrader was started with, when one of its buttons calls us.
OVERRIDES = "AUTOGRADER_NBGRADER_SETTINGS"

# nbgrader logs every step. We report errors ourselves.
QUIET = logging.getLogger(__name__)
QUIET.addHandler(logging.NullHandler())
QUIET.propagate = False

_DEFAULT = Limits()


class Autograder(Configurable):
    """The `c.Autograder` section."""

    call_seconds = Float(_DEFAULT.call_seconds, min=0.1).tag(config=True)
    memory_mb = Integer(_DEFAULT.memory_mb, min=1).tag(config=True)
    disk_mb = Integer(_DEFAULT.disk_mb, min=1).tag(config=True)
    processes = Integer(_DEFAULT.processes, min=1).tag(config=True)
    db_url = Unicode("").tag(config=True)  # for the record, in place of .autograder/record.db
    shared_folders = List(Unicode()).tag(config=True)
    solutions_must_pass = Bool(True).tag(config=True)
    unconfined = Bool(False).tag(config=True)  # for nbgrader's buttons, which take no flag of ours


@contextmanager
def reading_config(root: Path) -> Iterator[None]:
    """Run the instructor's configuration code, which may import plug-ins from the course folder."""
    sys.path.insert(0, str(root))
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        is_json = isinstance(error, json.JSONDecodeError) and "autograder.course" in error.doc
        name = BUTTONS_FILE if is_json else CONFIG_FILE
        raise UserError(f"{name} cannot be used. {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(str(root))


def load_config(folder: Path) -> Config:
    """Jupyter's folders, then `folder`, then the course root if that is somewhere else."""
    config = read_files([str(folder), *jupyter_config_path()])
    overrides = Config(json.loads(os.environ.get(OVERRIDES, "{}"), object_hook=_argument))
    config.merge(overrides)
    root = folder / config.CourseDirectory.get("root", "")
    if root.resolve() != folder:
        config.merge(read_files([str(root)]))
        config.merge(overrides)
    config.CourseDirectory.root = str(root.resolve())
    if unknown := set(config.Autograder) - set(Autograder.class_trait_names(config=True)):
        raise UserError(f"{CONFIG_FILE} sets c.Autograder.{min(unknown)}, which is not a setting.")
    return config


def _argument(value: dict[str, object]) -> object:
    return DeferredConfigString(value["argument"]) if value.keys() == {"argument"} else value


def read_files(folders: list[str]) -> Config:
    config = Config()
    for loaded, _ in Application._load_config_files(
        Path(CONFIG_FILE).stem, folders, QUIET, raise_config_file_errors=True
    ):
        config.merge(loaded)
    NbGrader(log=QUIET)._load_config(config)  # renames the settings of older versions
    return config


def read_limits(config: Config) -> Limits:
    ours = Autograder(config=config)
    return Limits(
        cell_seconds=as_seconds(Execute(config=config).timeout),
        call_seconds=ours.call_seconds,
        memory_mb=ours.memory_mb,
        disk_mb=ours.disk_mb,
        processes=ours.processes,
    )


def read_timeout_func(config: Config) -> bytes | None:
    """`Execute.timeout_func`, in a form that a worker can call."""
    if (function := Execute(config=config).timeout_func) is None:
        return None
    module = inspect.getmodule(function)
    if module and Path(getattr(module, "__file__", "")).is_relative_to(config.CourseDirectory.root):
        cloudpickle.register_pickle_by_value(module)  # no worker can import from the course
    return bytes(cloudpickle.dumps(function))


def read_directory(config: Config) -> CourseDirectory:
    directory = CourseDirectory(config=config, log=QUIET)
    for key in ("nbgrader_step", "student_id", "assignment_id"):
        if f"{{{key}}}" not in directory.directory_structure:
            raise UserError(f"c.CourseDirectory.directory_structure must contain {{{key}}}.")
    return directory
