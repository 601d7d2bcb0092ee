"""The `autograder` command. Every worker imports this again, so it imports little."""

import gc
import io
import sys


def main() -> None:
    # Collecting during the imports, and again at exit, would take a fifth of a short command.
    gc.set_threshold(100_000)
    # jsonschema imports this for a format that notebooks do not use, and it takes over a second.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal cannot show
        sys.stdout.reconfigure(errors="replace")

    from autograder.cli import app
    from autograder.model import UserError, WorkerLost

    try:
        app(prog_name="autograder")
    except (UserError, WorkerLost, OSError) as error:
        sys.exit(f"Error: {error}")
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
