import random

import pytest
from bs4 import BeautifulSoup
from flask import request

from autograder import people
from autograder.lms.lti import client, joining, roster
from autograder.lms.lti.members import Member
from autograder.lms.matching import enrol_roster
from autograder.people import Person, identities
from tests.support.lti import STUDENT, TEACHER, User
from tests.support.portal import words


def joins(tool):
    return {k: v for k, v in roster.joined(tool.record(), tool.linked).items() if k != "t"}


def enrol(tool, text):
    (path := tool.root / "class.csv").write_text(text)
    return enrol_roster(tool.record(), path, "dr")


def test_canvas_joins_those_from_its_csv_by_user_id_and_a_later_csv_finds_the_new(tool, lms):
    header = "Student,ID,SIS User ID,SIS Login ID,Section\n"
    enrol(tool, f'{header}"Alves, Ana",11,,aa1@uni.example,A\n"Berg, Ben",12,,ben,A\n')
    lms.users |= {
        "a": User("Ana Alves", "ana.alves@uni.example", "renamed", 11),
        "b": User("Ben Berg", "ben@uni.example", "ben", 12),
        "c": User("Ben Berg", "ben2@uni.example", "ben2", 13),
        "d": User("Dropped Out", login="do", number=14, status="Inactive"),
    }
    tool.link()
    assert lms.asked.count("members") == 3
    assert joins(tool) == {"a": "aa1@uni.example", "b": "ben", "c": "ben2"}
    assert enrol(tool, f'{header}"Berg, Ben",13,,other,A\n').known == ["ben2"]


@pytest.mark.parametrize("lms", ["moodle"], indirect=True)
def test_an_email_alone_waits_for_the_instructor(tool, lms):
    enrol(tool, "id,email\ns1,ana@uni.example\ns2,ben@uni.example\ncy,\n")
    lms.users |= {
        "1": User("Ana Alves", "ANA@uni.example", "alves"),
        "2": User("Eve Evans", "ben@uni.example", "eve"),
        "3": User("Cy Cole", "cy@uni.example", "CY"),
    }
    tool.link()
    assert joins(tool) == {"3": "cy"}
    assert "cannot tell for sure" in words(tool.launch("1").reply)
    assert "Only the email is the same" in words(tool.teacher.get("/lms"))
    assert "by their email: 1." in tool.press(emails="yes", subject="1")
    assert "Nobody here has the id" in tool.press(join="yes", subject="2", person="nobody")
    assert "joined to eve" in tool.press(new="yes", subject="2")
    assert "already joined" in tool.press(join="yes", subject="2", person="s2")
    assert joins(tool) == {"1": "s1", "2": "eve", "3": "cy"}
    assert people.find(tool.record(), "eve").email == ""
    assert "Ana Alves" in tool.launch("1").reply.text


def test_many_emails_are_confirmed_at_once_but_for_those_unticked(tool, lms):
    enrol(tool, "id,email\n" + "".join(f"s{n},{n}@uni.example\n" for n in range(5)))
    lms.users |= {str(n): User(f"N{n}", f"{n}@uni.example") for n in range(5)}
    form = BeautifulSoup(tool.link().teacher.get("/lms").text, "html.parser")
    ticked = [each["value"] for each in form.select("[name=subject][checked]")]
    tool.press(emails="yes", subject=ticked[1:])
    assert joins(tool) == {str(n): f"s{n}" for n in range(1, 5)}


def test_an_undone_join_is_not_made_again(tool, lms):
    lms.users["a"] = User("Ana Alves", login="ana")
    tool.link()
    identities.unlink(tool.record(), lms.issuer, "a", "dr")
    assert "has undone" in tool.press(read="yes")
    assert tool.launch("a").reply.status_code == 403


def test_anonymous_canvas_enrols_only_while_nobody_could_be_mistaken(tool, lms):
    lms.anonymous, lms.users["a"] = True, User("Ana Alves", login="ana")
    tool.link()
    assert joins(tool)["a"].startswith("lms-")
    assert tool.launch("a").reply.status_code == 200
    tool.visitor("ben")
    lms.users["b"] = User("Ben Berg", login="ben")
    assert "gives no name, email or login" in tool.press(read="yes")
    lms.anonymous = False
    tool.press(read="yes")
    assert joins(tool)["b"] == "ben"


def test_details_that_the_lms_gives_only_later_let_a_csv_find_the_person(tool, lms):
    lms.anonymous, lms.users["a"] = True, User("Ana Alves", "ana@uni.example", "ana", 11)
    ana = joins(tool.link())["a"]
    lms.anonymous = False
    tool.press(read="yes")
    assert people.find(tool.record(), ana).name == "Ana Alves"
    listed = 'Student,ID,SIS User ID,SIS Login ID,Section\n"Alves, Ana",11,,ana,A\n'
    assert enrol(tool, listed).known == [ana]


def test_nobody_is_given_an_email_that_is_anothers_id(tool, lms):
    enrol(tool, "id\nana@uni.example\n")
    lms.users["e"] = User("Eve Evans", login="eve")
    tool.link()
    lms.users["e"].email = "ana@uni.example"
    tool.press(read="yes")
    found = identities.recognise(tool.record(), "sso", "1", verified_email="ana@uni.example")
    assert found.id == "ana@uni.example"


def test_a_role_comes_from_the_courses_that_are_linked_now(tool, lms):
    """After a trial in which a student played the teacher, and a colleague the student."""
    ana, col = User("Ana", login="ana", roles=TEACHER), User("Col", login="col")
    lms.users |= {"a": ana, "c": col}
    tool.link().press(unlink="yes")
    lms.context, ana.roles, col.roles = "course-2", STUDENT, TEACHER
    tool.link()
    assert [tool.launch(each).get("/lms").status_code for each in "ac"] == [404, 200]
    # To sit in on another section costs her nothing.
    lms.context, col.roles = "course-3", STUDENT
    assert tool.link().launch("c").get("/lms").status_code == 200
    tool.press(unlink="yes")
    assert people.find(tool.record(), "col").role == "student"


def test_a_teacher_who_is_left_with_no_role_is_listed(tool, lms):
    lms.users["c"] = User("Col Cole", login="col", roles=TEACHER)
    tool.link()
    lms.users["c"].roles = []
    assert "until you remove them: Col Cole" in tool.press(read="yes")


def test_leaving_the_lms_course_signs_out_and_removes_nobody(tool, lms):
    lms.users["a"] = User("Ana Alves", login="ana")
    ana = tool.link().launch("a")
    del lms.users["a"]
    assert "until you remove them: Ana Alves" in tool.press(read="yes")
    assert (ana.get("/").status_code, people.find(tool.record(), "ana").removed) == (403, False)


def test_a_manager_who_is_in_no_roster_stays_signed_in(tool, lms):
    tool.link()
    lms.users["m"] = User("Mia Manager", login="mia", roles=lms.users["t"].roles)
    manager, teacher = tool.launch("m"), tool.launch("t")
    lms.users.clear()
    tool.press(read="yes")
    assert (manager.get("/").status_code, teacher.get("/").status_code) == (200, 403)


@pytest.mark.parametrize("lms", ["moodle"], indirect=True)
def test_a_roster_that_cannot_be_read_whole_changes_nothing(tool, lms, monkeypatch):
    lms.users |= {str(n): User(f"N{n}", login=f"s{n}") for n in range(5)}
    before = roster.members(tool.record(), tool.link().linked)
    monkeypatch.setattr(client, "MAX_BYTES", 2**20)
    monkeypatch.setattr(client, "MAX_PAGES", 4)

    def leads_to(address):
        return lambda: ({"members": []}, {"Link": f'<{address()}>; rel="next"'})

    for fault, cause in [
        (lambda: ("", 500) if "page" in request.args else None, "answered 500"),
        (lambda: "<html>Sign in</html>", "a web page"),
        (lambda: {"error": "none"}, "a web page or other text"),
        (lambda: ("", 302, {"Location": "/keys"}), "answered 302"),
        (lambda: {"members": [], "context": {"id": "course-2"}}, "another course"),
        (lambda: {"members": [{"user_id": "\0", "roles": []}]}, "not printable"),
        (lambda: " " * 2**21, "over 1 MB"),
        (leads_to(lambda: request.url), "did not end"),
        (leads_to(lambda: f"?page={len(lms.asked)}"), "did not end"),
        (leads_to(lambda: request.url.replace("127.0.0.1", "localhost")), "another site"),
    ]:
        lms.faults["members"] = fault
        assert cause in tool.press(read="yes")
        assert roster.members(tool.record(), tool.linked) == before
    lms.faults.clear()
    lms.services.remove("contextmembership.readonly")
    assert "“invalid_scope”. Check that the tool is switched on" in tool.press(read="yes")


ANA = Person("ana", first_name="Ana", last_name="Alves", email="ana@uni.example", lms_user_id="11")


@pytest.mark.parametrize(
    ("details", "person", "doubt"),
    [
        ({"login": "ANA"}, ANA, ""),
        ({"sis_id": "ana", "first_name": "Ána Maria", "last_name": "Alves"}, ANA, ""),
        ({"login": "ana", "user_id": "12"}, ANA, "Some details"),
        ({"login": "ana", "email": "ana2@uni.example"}, ANA, "Some details"),
        ({"user_id": "11", "first_name": "Ben", "last_name": "Alves"}, ANA, "Some details"),
        ({"login": "ana"}, Person("ana", "instructor"), "The role"),
        ({"login": "ana"}, Person("ana", removed=True), "The person who fits was removed"),
        ({"email": "ana@other.example"}, ANA, "Someone here"),
        ({"login": "x", "first_name": "Alves", "last_name": "Ana"}, ANA, "Someone here"),
    ],
)
def test_what_is_left_to_the_instructor(details, person, doubt):
    [found] = joining.match(
        [Member(subject="a", role="student", **details)], {"ana": person}, (), ()
    )
    assert (found.likely, found.doubt[: len(doubt) or None]) == (("ana",), doubt)


@pytest.mark.parametrize("seed", range(100))
def test_nobody_is_joined_to_another_whatever_names_and_emails_they_give(seed):
    draw, names = random.Random(seed), ["Ana", "Ben", ""]
    enrolled, members, truth = {}, [], {}
    for n in range(6):

        def maybe(value):
            return draw.choice([value, ""])

        name, email = draw.choice(names), f"s{n}@uni.example"
        if draw.random() < 0.7:
            key = truth[str(n)] = draw.choice([f"s{n}", f"9{n}", email, f"canvas-{n}"])
            enrolled[key] = Person(key, "student", maybe(name), "", maybe(email), maybe(str(n)))
        if draw.random() < 0.3:  # she poses as a classmate
            name, email = draw.choice(names), f"s{draw.randrange(6)}@uni.example"
        ids = {"login": maybe(f"s{n}"), "sis_id": maybe(f"9{n}"), "user_id": maybe(str(n))}
        members.append(Member(subject=str(n), role="student", first_name=name, email=email, **ids))
    for found in joining.match(draw.sample(members, 4), enrolled, (), ()):
        assert found.doubt or found.likely in [(), (truth.get(found.member.subject),)]
