"""A file as a spreadsheet saves it gives the clean file's rows, or an error that says why not."""

import csv
import io
from datetime import date, timedelta

import pytest

from autograder.datasets import Dataset
from autograder.model import UserError

HEADER = ["day", "plan", "total", "share", "churn"]
ROWS = [
    [
        date(2024, 1, 1) + timedelta(n),
        ("Basic", "Plus, yearly")[n % 2],
        None if n == 3 else 700.5 + 25 * n,
        n / 100,
        n % 3 == 0,
    ]
    for n in range(90)
]


def saved(
    *,
    day="%Y-%m-%d",
    number=str,
    share=str,
    labels=("No", "Yes"),
    blank=" ",
    header=HEADER,
    rows=ROWS,
    **dialect,
):
    text = io.StringIO()
    writer = csv.writer(text, **dialect)
    writer.writerow(header)
    for when, plan, total, part, left in rows:
        total = blank if total is None else number(total)
        writer.writerow([when.strftime(day), plan, total, share(part), labels[left]])
    return text.getvalue()


def german(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


def load(tmp_path, text, /, **options):
    (tmp_path / "data.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return Dataset(tmp_path / "data.csv", target="churn", time="day", **options).public


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (saved(), {}),
        ("\ufeff" + saved(quoting=csv.QUOTE_ALL, lineterminator="\r"), {}),
        (saved(delimiter=";", number=german, share=german, day="%d.%m.%Y"), {}),
        (saved(delimiter="\t", number="${:,.2f}".format, share="{:.0%}".format), {}),
        (saved(number=lambda n: f"{n:,.2f} €".replace(",", "\u202f"), blank="#N/A"), {}),
        (saved(day="%m/%d/%y", labels=("FALSE", "TRUE")), {}),
        (saved(day="%d/%m/%Y %H:%M", labels=("0", "1")), {}),
        (saved(day="%d-%b-%y", header=[" Day", "plan", "total", "share", "CHURN"]), {}),
        (saved(day="%B %d, %Y", labels=("stayed", "Left")), {"positive": "left"}),
        (saved(day="%Y%m%d", blank="unknown"), {"date_format": "%Y%m%d", "missing": ["Unknown"]}),
        ("sep=;\r\nChurn;;;;\r\n;;;;\r\n" + saved(delimiter=";") + ";;;;\r\n\r\n", {}),
        (saved().replace("\r\n", ",,\r\n\r\n").replace("Basic", " BASIC ", 3), {}),
        ("".join(f"{n or ''},{line}" for n, line in enumerate(saved().splitlines(True))), {}),
        (saved().replace("750.5", "７５０．５").replace("Basic", "Basic\0", 1), {}),
        (saved(day="%m/%d/%y %I:%M %p", number="{:+,.3f}".format), {}),
        (saved(day="%A, %d %B %Y", delimiter=";", number=lambda n: german(n) + " €"), {}),
        (saved(day="%Y.%m.%d %H:%M:%S", share="{:.2e}".format), {}),
    ],
    ids=range(17),
)
def test_the_same_rows(tmp_path, text, options):
    public = load(tmp_path, text, **options)
    assert list(public) == HEADER
    public = public.assign(day=public["day"].dt.date).astype(object)
    assert public.where(public.notna(), None).to_numpy().tolist() == ROWS[:45]


FIRSTS = [[date(2000 + n, 1 + n % 12, 1), *row[1:]] for n, row in enumerate(ROWS)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (saved(day="%d/%m/%Y", rows=FIRSTS), "line 3: '01/02/2001' in day can be read two ways"),
        (saved(number=lambda n: f"{n:,.0f}", share=round), "line 14: '1,000' .* or thousands"),
        (saved().replace("750.5", "about 750"), "line 4: 'about 750' in total is not a number"),
        (saved().replace("750.5", '"750,5"', 1), "line 4: '750,5' .* decimal mark"),
        (saved().replace("2024-01-05", "Friday"), "line 6: 'Friday' in day is not a date"),
        (saved().replace("Yes", "Maybe", 1), "line 2: 'Maybe' in churn is neither"),
        (saved(labels=("stayed", "left")), "positive='left'"),
        (saved() + "Total,,9,,\r\n", "line 92: no churn"),
        (saved().replace('"', "", 2), "line 3: 6 cells under 5"),
        (saved(header=["day", "plan", "plan", "share", "churn"]), "two columns"),
        (saved(header=["day", "", "total", "share", "churn"]), "column 2 has no name"),
        (saved(header=["day", "plan", "total", "share", "churned"]), "Did you mean 'churned'"),
        (saved().replace("Basic", "Básico").encode("cp1252"), "CSV UTF-8"),
        (saved().replace("0.08,No", '0.08,"No'), "line 10: a quote is not closed"),
        (saved(rows=[]), "no rows"),
        ("", "no row of column names"),
    ],
    ids=range(16),
)
def test_an_error_names_the_cause(tmp_path, text, words):
    with pytest.raises(UserError, match=words):
        load(tmp_path, text)


def test_options_settle_what_is_ambiguous(tmp_path):
    text = saved(day="%d/%m/%Y", rows=FIRSTS, number=lambda n: f"{n:,.0f}", share=round)
    public = load(tmp_path, text, date_format="%d/%m/%Y", decimal=".")
    assert (public["day"][1].month, public["total"][12]) == (2, 1000)
    codes = load(tmp_path, saved().replace("750.5", "A1"), text=["total"])
    assert list(codes["total"][:3]) == ["700.5", "725.5", "A1"]
