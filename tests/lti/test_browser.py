"""From registration to a grade in Chromium, with the LMS and the portal on different sites."""

import html
import re

import pytest
from axe_playwright_python.sync_playwright import Axe

from autograder.people.links import invite
from tests.support.browser import fits_a_phone
from tests.support.lti import User
from tests.support.portal import ReleasedCourse, running, until

CLOSING = "<script>onmessage = (event) => (document.title = event.data.subject)</script>"


@pytest.mark.slow
@pytest.mark.parametrize(("lms", "prefix"), [("canvas", "/ml"), ("moodle", "")], indirect=["lms"])
def test_from_registration_to_a_grade(tmp_path, browser, lms, prefix):
    course = ReleasedCourse(tmp_path, f"c.Portal.url = {prefix!r}")
    lms.users["a"] = User("Ana Alves", "ana@uni.example", "ana", 11)

    def framed(page, address):
        lms.page = f'{CLOSING}<iframe width=900 height=600 src="{html.escape(address)}"></iframe>'
        page.goto(f"{lms.url}/course")
        return page.frame_locator("iframe")

    def in_new_window(page, address):
        with page.context.expect_page() as opened:
            framed(page, address).get_by_text("Open in a new window").press("Enter")
        opened.value.wait_for_url(re.compile("localhost:(?!.*/login)"))
        return opened.value

    with (
        running(tmp_path, "serve", "--jobs", 1) as (_, url, _),
        browser.new_context() as staff,
        browser.new_context() as student,
    ):
        url = url.replace("127.0.0.1", "localhost").removesuffix(prefix) + prefix
        for context in (staff, student):
            context.set_default_timeout(120_000)
        portal, there = staff.new_page(), staff.new_page()
        portal.goto(invite(course.record(), ["tess"], url, "dr", "instructor")["tess"])
        portal.get_by_role("link", name="LMS").click()
        portal.get_by_text("Make a registration address").click()
        framed(there, lms.registering(portal.locator("[readonly]").input_value()))
        there.wait_for_function("document.title == 'org.imsglobal.lti.close'")

        code = in_new_window(there, lms.start("t")).locator("code").first.inner_text()
        portal.goto(f"{url}/lms")
        portal.get_by_label("Code").fill(code)
        portal.get_by_role("button", name="Link", exact=True).click()
        portal.get_by_text("“ML <101>” is linked.").wait_for()

        # By key, since Chromium can drop a click on another site's frame that has just loaded.
        framed(there, lms.start("t", choose=True)).get_by_role("button").press("Enter")
        until(lambda: there.wait_for_timeout(50) or lms.columns)

        ana = in_new_window(student.new_page(), lms.start("a", item=1, **lms.link["custom"]))
        ana.wait_for_url(f"{url}/assignments/ps1")
        notebook = {"name": "problem1.ipynb", "mimeType": "text/plain"}
        ana.set_input_files("[type=file]", notebook | {"buffer": course.notebook("square")})
        ana.locator("form:has([type=file]) button").click()
        until(lambda: course.record().grade("ps1", "ana").score)
        assert not lms.scores
        course.mark("ana", "essay", 2)
        course.mark("ana", "sketch", 1)
        portal.get_by_text("Send grades now").click()
        until(lambda: lms.grades() == {"a": 8})

        portal.reload()
        assert not Axe().run(portal).violations_count
        assert fits_a_phone(portal)
