"""Overrides, drafts and groups in worksheets that are laid out as Moodle lays them out."""

from datetime import datetime

import pytest
from babel.dates import format_datetime

from autograder.lms import Target, read_roster
from tests.support.lms_files import rows_of, text_of

# Language: the titles of status and group, submitted, draft, extension, the default group.
WORDS = {
    "en": "Status|Group|Submitted for grading|Draft (not submitted)|Extension granted until: {}|"
    "Default group",
    "de": "Status|Gruppe|Zur Bewertung abgegeben|Entwurf (nicht abgegeben)|"
    "Verlängertes Abgabeende bis: {}|Standard-Gruppe",
    "es": "Estado|Grupo|Enviado para calificar|Borrador (no enviado)|Plazo ampliado hasta: {}|"
    "Grupo predeterminado",
    "zh": "状态|小组|已提交请评分|草稿（未提交）|延期到：{}|默认小组",
    # No title of these is known to the reader.
    "fi": "Tila|Ryhmä|Lähetetty|Luonnos (ei lähetetty)|Lisäaikaa {} asti|Oletusryhmä",
}
TITLES = (
    "Identifier|Full name|Email address|Department|Status|Allow submissions from|Due date|"
    "Cut-off date|Group|Grade|Maximum Grade|Grade can be changed|Last modified (submission)|"
    "Last modified (grade)|Feedback comments"
)
NAMES = ["Ana Ruiz", "Bo Roe (Robert)", "Cy Lee", "Di Ito"]
USUAL, LATER, LAST = (f"2026-03-{day:02} 23:59:00" for day in (2, 6, 9))
SENT = "2026-03-01 21:15:00"


@pytest.fixture(params=WORDS)
def worksheet(request, tmp_path):
    language = request.param
    status, group, submitted, draft, extension, default = WORDS[language].split("|")

    def date(iso):
        form = "y年M月d日 EEEE HH:mm" if language == "zh" else "EEEE, d MMMM y, HH:mm"
        return iso and format_datetime(datetime.fromisoformat(iso), form, locale=language)

    def read(dues=None, drafts=(), extensions=None, groups=None, blind=False, cutoff=""):
        known = {"Status": status, "Group": group}
        titles = TITLES.split("|")
        rows = [[t if language == "en" else known.get(t, t[::-1]) for t in titles]]
        for n, name in enumerate(NAMES):
            parts = [draft if n in drafts else submitted]
            if n in (extensions or {}):
                parts.append(extension.format(date(extensions[n])))
            dates = [date("2026-02-01 00:00:00"), date(dues[n]) if dues else "", date(cutoff)]
            team = (groups[n] or default) if groups else ""
            who = [f"Participant {n + 1}", name, f"s{n}@example.edu", "Informatics"]
            rows.append([*who, " - ".join(parts), *dates, team, "", "9.00", "Yes", date(SENT)])
            rows[-1] += ["-", ""]
        absent = {*(() if dues else (5, 6, 7)), *(() if groups else (8,)), *((1, 2, 3) * blind)}
        path = tmp_path / "worksheet.csv"
        text = text_of([c for at, c in enumerate(row) if at not in absent] for row in rows)
        path.write_text(text, encoding="utf-8")
        return read_roster(path)

    read.default = default
    return read


def entry(label):
    return f"{label}_assignsubmission_file/a.ipynb"


@pytest.mark.parametrize("options", [{}, {"cutoff": LAST}, {"blind": True}])
@pytest.mark.parametrize(
    ("dues", "extended"),
    [
        ([LATER, USUAL, USUAL, USUAL], [True, False, False, False]),
        ([LATER, LATER, LAST, USUAL], [True, True, True, False]),
        ([LATER] * 4, [False] * 4),  # only our own due date can tell
        (["", USUAL, USUAL, USUAL], [True, False, False, False]),
        ([LATER, "", "", ""], [True, False, False, False]),
    ],
)
def test_overrides(worksheet, dues, extended, options):
    roster = worksheet(dues, **options)
    people = roster.people.values()
    assert [(each.due, each.extended) for each in people] == list(zip(dues, extended, strict=True))
    assert {each.submitted for each in people} == {SENT}
    sheet = roster.grade_sheet({"1": 4}, Target(assignment="ps1", out_of=9))
    assert rows_of(sheet.data)[1][-6:-4] == ["4.00", "9.00"]


@pytest.mark.parametrize("dues", [None, [USUAL] * 4])
def test_a_granted_extension_is_the_due_date(worksheet, dues):
    people = worksheet(dues, extensions={1: LATER}).people
    assert [key for key, person in people.items() if person.extended] == ["2"]
    assert (people["1"].due, people["2"].due) == (USUAL if dues else "", LATER)


@pytest.mark.parametrize("blind", [False, True])
@pytest.mark.parametrize("drafts", [(), (2,), (0, 1, 2, 3)])
def test_a_draft_is_no_hand_in(worksheet, drafts, blind):
    roster = worksheet(drafts=drafts, extensions={2: LATER}, blind=blind)
    names = ["Participant"] * 4 if blind else NAMES
    found = roster.sort(entry(f"{name}_{n}") for n, name in enumerate(names, 1))
    assert [int(key) - 1 for key in found.skipped] == list(drafts)
    assert [int(key) - 1 for key in found.uploads] == [n for n in range(4) if n not in drafts]
    assert found.unmatched == {}


@pytest.mark.parametrize("labels", [["Team (A)_3"], ["Team (A)-Ana Ruiz_1", "Team (A)-Bo Roe_2"]])
def test_a_groups_work_has_its_name(worksheet, labels):
    roster = worksheet(groups=["Team (A)", "Team (A)", "B", "B"])
    uploads = roster.sort(map(entry, labels)).uploads
    assert {key: upload.group for key, upload in uploads.items()} == dict.fromkeys("12", "Team (A)")


@pytest.mark.parametrize("labels", [["{}"], ["{}_0"]])
def test_the_default_groups_work_is_nobodys(worksheet, labels):
    paths = [entry(label.format(worksheet.default)) for label in labels]
    found = worksheet(groups=["A", "A", "", ""]).sort(paths)
    assert (found.uploads, list(found.skipped)) == ({}, ["3", "4"])
    assert "in no group" in found.unmatched[paths[0]]


def test_the_default_group_may_be_one_student(worksheet):
    roster = worksheet(groups=["A", "A", "A", ""])
    found = roster.sort([entry(worksheet.default)])
    assert {key: upload.group for key, upload in found.uploads.items()} == {"4": ""}
    assert roster.people["4"].group == ""
