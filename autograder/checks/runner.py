"""Runs one exercise's checks, and decides what of their failures a student may read."""

import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import structs

from autograder.checks.compare import recognise
from autograder.checks.declare import Check, Work
from autograder.checks.draw import Draw
from autograder.checks.function import Function
from autograder.checks.loading import Checks, describe_fault
from autograder.checks.outcomes import LOW_SCORE, WRONG_RESULT, Crashed, Credit, Untested, Wrong
from autograder.checks.properties import SHRINKS, as_wrong, run_property
from autograder.model import CheckResult, Experiment, Finding, UserError
from autograder.sandbox.explain import CRASH, placed

_FAILED = "This check failed on hidden data."
_CRASHED = "Your code raised an error on hidden data."
_LEAKED = "On hidden data, held-out rows reached your model."
_LEAK_ADVICE = "Fit every step, and make every choice, on the training rows alone."
_ON_HIDDEN_DATA = Experiment(
    change="We changed hidden rows that your model must know nothing of.",
    moved="The model or its predictions changed with them.",
    control="In a second run with nothing changed, they stayed as they were.",
)
_PUBLIC_PASSES = (
    "This check fails on hidden data but passes on the public data, so look for what your code "
    "assumes about its input."
)


@dataclass
class Exercise:
    """The checks of one function, for one student."""

    checks: Checks
    name: str
    reference: Function
    work: Work

    def __post_init__(self) -> None:
        self.results: dict[Check, CheckResult] = {}
        # Failures of which a run on public data can say more.
        self.unexplained: list[Check] = []

    def run(self, student: Function, draw: Draw, missing: Finding | None) -> None:
        """Score on hidden data. `missing` says why, if there is no function to call."""
        for check in (each for each in self.checks.checks if each.exercise == self.name):
            needed = self.results[check.needs] if check.needs else None
            if needed and needed.status == "fault":
                result = _result(check, "fault", 0, fault=needed.fault, note=needed.note)
            elif needed and needed.status != "passed":
                result = _result(check, "skipped", 0, note=f"First get this right: {needed.title}")
            elif missing and "student" in check.parameters:
                result = _result(check, "failed", 0, findings=(missing,))
            else:
                result = self._score(check, student, draw)
            self.results[check] = result
        self._name_the_mistake(student)

    def explain(self, student: Function) -> None:
        """Run the failed checks on public data, where values and messages can be shown."""
        for check in self.unexplained:
            result = self.results[check]
            hidden, *known = result.findings
            try:
                self._call(check, student, Draw().within(self.name))
                finding = structs.replace(
                    hidden, advice=f"{_PUBLIC_PASSES} {hidden.advice or ''}".strip()
                )
            except Wrong as wrong:
                # Another kind of failure is another story than the one that cost the marks.
                both_leak = wrong.finding.is_leak and hidden.is_leak
                if wrong.finding.kind != hidden.kind and not both_leak:
                    continue
                finding = placed(wrong.finding, self.work.cells, student.cell)
            except Exception:  # the score stands, with less to say
                continue
            self.results[check] = structs.replace(result, findings=(finding, *known))

    def _score(self, check: Check, student: Function, draw: Draw) -> CheckResult:
        try:
            credit = self._call(check, student, draw)
        except Wrong as wrong:
            finding = wrong.finding
            if draw.hidden and {"student", "draw"}.intersection(check.parameters):
                finding = self._fit_to_show(wrong)
                if finding != wrong.finding:
                    self.unexplained.append(check)
            found = (placed(finding, self.work.cells, student.cell),)
            return _result(
                check, "partial" if wrong.credit else "failed", wrong.credit, findings=found
            )
        except Untested as untested:
            return _result(check, "fault", 0, fault=str(untested), note=untested.note)
        except UserError:
            raise
        except (Exception, SystemExit) as error:
            return _result(check, "fault", 0, fault=describe_fault(error, self.checks.folder))
        status = "passed" if credit.share == 1 else "partial" if credit.share else "failed"
        why = (credit.finding,) if credit.finding and credit.share < 1 else ()
        return _result(
            check,
            status,
            credit.share,
            findings=tuple(structs.replace(each, cell=student.cell) for each in why),
            note=credit.note,
            evidence=tuple(credit.evidence),
            too_easy=credit.too_easy,
        )

    def _call(self, check: Check, student: Function, draw: Draw) -> Credit:
        given = {
            "student": student,
            "reference": self.reference,
            "draw": draw,
            "notebook": self.work,
            "handout": self.work.handout,
        }
        arguments = {name: given[name] for name in check.parameters}
        try:
            if not hasattr(check.function, "hypothesis"):
                return _as_credit(check.function(**arguments))
            # Nobody sees a hidden case, so it need not be small.
            shrinks = 0 if draw.hidden else SHRINKS
            seed = draw.seed(check.name)
            returned = run_property(check.function, arguments, seed, check.examples, shrinks)
            return min(map(_as_credit, returned), key=lambda credit: credit.share)
        except AssertionError as failure:
            raise as_wrong(failure) from None
        finally:
            for function in (student, self.reference, *self.reference.relatives):
                function.release()

    def _fit_to_show(self, wrong: Wrong) -> Finding:
        """One of a few fixed findings. Any place, name or number could tell of hidden inputs."""
        finding, literals = wrong.finding, self.checks.literals
        if isinstance(wrong, Crashed) and finding.kind == CRASH:
            is_import = wrong.error_type in ("ImportError", "ModuleNotFoundError")
            return Finding(kind=CRASH, message=finding.message if is_import else _CRASHED)
        fixed = wrong.ours and not finding.is_leak
        otherwise, fallback = (_LEAKED, _LEAK_ADVICE) if finding.is_leak else (_FAILED, None)
        own = finding.experiment
        written_out = own and {own.change, own.moved, own.control, own.picture} - {None} <= literals
        return Finding(
            kind=finding.kind,
            message=finding.message if fixed or finding.message in literals else otherwise,
            advice=finding.advice if fixed or finding.advice in literals else fallback,
            experiment=own if written_out else _ON_HIDDEN_DATA if finding.is_leak else None,
        )

    def _name_the_mistake(self, student: Function) -> None:
        lost = [c for c, result in self.results.items() if result.status in ("failed", "partial")]
        if not lost or any(f.is_leak for check in lost for f in self.results[check].findings):
            return
        name = recognise(student, self.reference)
        for answer in self.checks.answers:
            if (answer.exercise, answer.name) == (self.name, name):
                known = Finding(
                    kind=answer.name,
                    message=answer.message or _FAILED,
                    advice=answer.advice,
                    cell=student.cell,
                )
                self._replace_vague(lost, known)

    def _replace_vague(self, lost: list[Check], known: Finding) -> None:
        kinds = (WRONG_RESULT, LOW_SCORE, CRASH)
        vague = [c for c in lost if all(f.kind in kinds for f in self.results[c].findings)]
        for check in vague or lost[:1]:
            result = self.results[check]
            kept = () if vague else result.findings
            self.results[check] = structs.replace(result, findings=(*kept, known))
        self.unexplained = [check for check in self.unexplained if check not in vague]


def _result(check: Check, status: Any, share: float, **rest: Any) -> CheckResult:
    score = round(float(share) * check.points, 4) if share < 1 else float(check.points)
    return CheckResult(
        name=check.name,
        title=check.title,
        status=status,
        score=score,
        points=float(check.points),
        **rest,
    )


def _as_credit(returned: object) -> Credit:
    credit = returned if isinstance(returned, Credit) else None
    share = credit.share if credit else 1 if returned is None else returned
    if not (isinstance(share, numbers.Real | np.bool_) and 0 <= float(share) <= 1):
        raise ValueError(f"a check returns nothing, or a share from 0 to 1, but not {share!r}")
    return credit or Credit(float(share))
