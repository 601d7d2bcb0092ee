from bs4 import BeautifulSoup

from autograder.grading.overview import write_class_report
from tests.support.plain_course import PlainCourse


def test_the_class_report_is_private_and_leads_to_each_students_page(tmp_path, pool):
    course = PlainCourse(tmp_path)
    course.hand_in("ana", wrong=["median"])
    course.grade(pool)
    path = write_class_report(course.record(), "ps1")
    link = BeautifulSoup(path.read_text(), "html.parser").select_one(".first a")
    assert (path.parent / link["href"]).read_text() == course.page("ana")
    assert path.stat().st_mode & 0o077 == 0
