"""A cookie opens the pages, a link's token checks a notebook, and neither outlasts a role."""

from autograder import people
from tests.support.portal import PAGE


def test_a_cookie_does_not_check_a_notebook_since_that_route_has_no_form_token(idle):
    assert idle.visitor("ana").client.post(f"{PAGE}/check").status_code == 401


def test_a_links_token_opens_no_page(idle):
    token = idle.teacher.link.partition("token=")[2]
    reply = idle.app.test_client().get("/people", headers={"Authorization": f"Bearer {token}"})
    assert reply.status_code == 403


def test_an_assignment_that_does_not_exist_is_not_found_by_any_role(idle):
    for address in ("/teach/ps9", "/teach/ps9/grades.csv", "/assignments/ps9"):
        assert idle.teacher.get(address).status_code == 404, address


def test_a_change_of_role_and_a_removal_count_from_the_next_request(idle):
    other, record = idle.visitor("dr2", "instructor"), idle.record()
    assert other.get("/people").status_code == 200
    people.enrol(record, {"dr2": {"role": "marker"}}, "dr")
    assert (other.get("/people").status_code, other.get("/").status_code) == (404, 200)
    people.remove(record, people.everyone(record)["dr2"], "dr")
    assert other.get("/").status_code == 403
