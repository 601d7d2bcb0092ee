"""Made-up Canvas and Moodle downloads."""

import csv
import io

CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Quiz (5500),PS 1 (5501),Current Score
,,,,,,Manual Posting,
    Points Possible,,,,,5.00,9.00,(read only)
"Núñez, José",1042,S001,jnunez,ML-A,4.00,,80.00
"Roe, Bo",1043,S002,broe,ML-A,5.00,,100.00
"Kim, Jo",1044,S003,jkim,ML-B,,7.50,83.33
"=Cmd, Eve",1045,S004,eve,ML-B,,,
"Ito, Ai",3,S005,aito,ML-B,,,
"Student, Test",1099,,3f9a0c,ML-A,,,
"""
MOODLE = """\
Identifier,Full name,Email address,Status,Group,Grade,Maximum Grade,Grade can be changed,\
Last modified (submission),Last modified (grade),Feedback comments
Participant 7311,José Núñez,jose@example.edu,Submitted for grading,,,9.00,Yes,\
"Monday, 2 March 2026, 9:15 PM",-,- Well argued
Participant 7312,Bo Roe,bo@example.edu,Submitted for grading - 1 hour late,Team A,,9.00,Yes,\
"Tuesday, 3 March 2026, 12:59 AM",-,
Participant 7313,Bo Lee,bo@example.org,Submitted for grading - 1 hour late,Team A,,9.00,Yes,\
"Tuesday, 3 March 2026, 12:59 AM",-,
Participant 52,=Eve Cmd,eve@example.edu,No submission,,7.50,9.00,Yes,-,\
"Sunday, 1 March 2026, 8:00 AM",Oral exam
"""


def rows_of(data, separator=","):
    text = data if isinstance(data, str) else data.decode("utf-8-sig")
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))


def text_of(rows, separator=","):
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows(rows)
    return out.getvalue()


def continental(text):
    """With a byte order mark, semicolons and decimal commas."""
    rows = [
        [cell.replace(".", ",") if cell.replace(".", "").isdigit() else cell for cell in row]
        for row in rows_of(text)
    ]
    return "\ufeff" + text_of(rows, ";")
