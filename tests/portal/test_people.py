import csv
from io import BytesIO, StringIO

from bs4 import BeautifulSoup

from autograder import people
from tests.support.lms_files import CANVAS, MOODLE
from tests.support.portal import Visitor, words


def enrol(portal, text):
    return portal.teacher.post("/people/-/roster", roster=(BytesIO(text.encode()), "list.csv"))


def signed_in(portal, link):
    return Visitor(portal.app.test_client()).get(link, follow_redirects=True)


def test_rosters_of_each_kind_and_links_for_a_mail_merge(idle):
    for roster in (
        CANVAS,
        MOODLE,
        CANVAS,
        "id;name;role\nJNUNEZ;Pepe Núñez;\ntina;Tina T;TA\nteacher;;",
    ):
        assert enrol(idle, roster).status_code == 303
    assert "roster.csv" in words(enrol(idle, "id,role\nzoe,wizard\n"))

    def links(who):
        data = idle.teacher.post("/people/-/links.csv", who=who).data.decode("utf-8-sig")
        return {row["student"]: row for row in csv.DictReader(StringIO(data))}

    rows = links("new")
    assert not {"tina", "teacher", "zoe", "JNUNEZ"} & rows.keys()
    assert (rows["eve"]["last_name"], rows["jnunez"]["first_name"]) == ("'=Cmd", "Pepe")
    assert "Pepe Núñez" in signed_in(idle, rows["jnunez"]["link"]).text
    assert (links("new"), links("all").keys()) == ({}, rows.keys())
    assert "(marker)" in idle.visitor("tina").get("/").text


def test_one_person_is_added_invited_again_and_removed(portal):
    teacher = portal.teacher
    refused = teacher.submit("/people", "/people", id="a/b", first_name="Kept")
    assert (refused.status_code, 'value="Kept"' in refused.text) == (400, True)
    teacher.submit("/people", "/people", id="ana", first_name="Ana")
    assert "already in the list" in words(teacher.submit("/people", "/people", id="ANA"))

    def link(**fields):
        page = teacher.post("/people/ana/link", **fields).text
        return BeautifulSoup(page, "html.parser").select_one("[readonly]")["value"]

    first, second = link(), link(revoke="yes")
    assert [signed_in(portal, each).status_code for each in (first, second)] == [403, 200]
    portal.upload("ana", essay="")
    portal.mark("ana", "sketch", 1)
    teacher.post("/people/ana/remove")
    assert (signed_in(portal, second).status_code, portal.exported()) == (403, {})
    teacher.submit("/people/ana", "/ana")
    assert portal.exported() == {"ana": 7}
    assert teacher.submit("/people/teacher", "/teacher", role="student").status_code == 400


def test_the_table_of_grades_sorts_by_any_column(portal):
    for student, wrong in (("ana", "median"), ("ben", "square"), ("cy", "vowels")):
        portal.upload(student, wrong, essay="")
    portal.visitor("di")
    portal.mark("ana", "sketch", 1)

    def rows(query):
        page = BeautifulSoup(portal.teacher.get(f"/grades?{query}").text, "html.parser")
        return [row.get_text(" ", strip=True) for row in page.select("tbody tr")]

    assert rows("") == ["ana 4 4", "ben (5)", "cy (4)", "di – 0"]
    assert [row[0] for row in rows("sort=@ps1&order=falling")] == ["b", "a", "c", "d"]
    assert [row[0] for row in rows("sort=total")] == ["d", "a", "b", "c"]
    assert rows("find=BE") == ["ben (5)"]


def test_a_listed_id_is_not_taken_for_the_person_whom_its_email_resembles(idle):
    enrol(idle, "id,name\nasmith,Ana Smith\n")
    enrol(idle, "id,name,email,role\nasmith2,Al Smith,asmith@uni.example,marker\n")
    found = people.everyone(idle.services.record)
    assert [(found[each].name, found[each].role) for each in ("asmith", "asmith2")] == [
        ("Ana Smith", "student"),
        ("Al Smith", "marker"),
    ]
