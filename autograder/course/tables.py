"""nbgrader's tables, for use without its ORM, which is slow because it queries row by row."""

from nbgrader import api
from nbgrader.dbutil import ALEMBIC_DIR
from sqlalchemy import Connection, Table, text

course: Table = api.Course.__table__
student: Table = api.Student.__table__
assignment: Table = api.Assignment.__table__
notebook: Table = api.Notebook.__table__
cell: Table = api.BaseCell.__table__
source_cell: Table = api.SourceCell.__table__
submission: Table = api.SubmittedAssignment.__table__
submitted_notebook: Table = api.SubmittedNotebook.__table__
grade: Table = api.Grade.__table__
comment: Table = api.Comment.__table__

# A row of `cell` continues in the table for its type. One notebook cell may have two types.
cell_types: dict[str, Table] = {
    kind.__name__: kind.__table__ for kind in (api.GradeCell, api.SolutionCell, api.TaskCell)
}
GRADED = ("GradeCell", "TaskCell")
COMMENTED = ("SolutionCell", "TaskCell")


def create_tables(db: Connection) -> None:
    """Set up an empty database in one transaction. nbgrader's way needs `alembic` on the PATH."""
    from alembic.script import ScriptDirectory

    api.Base.metadata.create_all(db)
    db.execute(
        text("CREATE TABLE IF NOT EXISTS alembic_version (version_num VARCHAR(32) NOT NULL)")
    )
    head = ScriptDirectory(ALEMBIC_DIR).get_current_head()
    db.execute(text("INSERT INTO alembic_version (version_num) VALUES (:head)"), {"head": head})
