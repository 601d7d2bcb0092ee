"""The little that the terminal and `--json` need of a standing."""

from typing import Literal, Self

from msgspec import Struct, structs

from autograder.model import Finding, Grade


class CellSummary(Struct, frozen=True, kw_only=True):
    id: str
    notebook: str
    score: float | None  # None while a person has to decide
    max_score: float
    findings: tuple[Finding, ...]


class Summary(Struct, frozen=True, kw_only=True):
    student: str
    status: Literal["graded", "ungradable"]
    score: float | None  # with manual marks, after the late penalty
    max_score: float
    message: str | None
    cells: tuple[CellSummary, ...]
    late_penalty: float
    awaiting: int
    repairs: tuple[str, ...]
    faults: tuple[str, ...]
    fresh: bool  # graded in this run

    @classmethod
    def of(cls, standing: Grade, *, fresh: bool = False) -> Self:
        result = standing.result
        cells = tuple(
            CellSummary(
                id=cell.cell.grade_id or "",
                notebook=notebook,
                score=standing.cell_score(notebook, cell),
                max_score=cell.cell.points,
                findings=tuple(
                    dict.fromkeys(structs.replace(each, evidence=()) for each in cell.findings)
                ),
            )
            for notebook, cell in result.graded_cells()
        )
        return cls(
            student=result.student,
            status=result.status,
            score=standing.score,
            max_score=result.max_score,
            message=result.message,
            cells=cells,
            late_penalty=round(sum(standing.penalties.values(), 0.0), 6),
            awaiting=sum(cell.score is None for cell in cells),
            repairs=result.repairs,
            faults=result.faults,
            fresh=fresh,
        )
