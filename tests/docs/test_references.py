"""What the docs and the messages point to exists: pages, headings, commands, options, settings."""

import re
from pathlib import Path

import pytest
from typer.main import get_command

from autograder.cli import app
from autograder.course.config import Autograder
from autograder.db.tables import metadata

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
SOURCE = [each for each in ROOT.glob("autograder/**/*") if each.suffix in (".py", ".html")]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def commands(text):
    """The words of each command, whether it is in a block or in a sentence."""
    lines = re.findall(r"^autograder ([^#|&\n]+)", text.replace("\\\n", " "), re.MULTILINE)
    blocks = "".join(re.findall(r"```sh\n(.*?)```", text.replace("\\\n", " "), re.DOTALL))
    found = [each for each in lines if each in blocks] + re.findall(r"`autograder ([^`]+)`", text)
    return [each.split() for each in found]


@each_page
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_every_page_is_listed_and_every_page_that_a_message_names_exists():
    listed = set(re.findall(r"\]\(([\w-]+\.md)\)", (ROOT / "docs/README.md").read_text()))
    assert listed == {each.name for each in ROOT.glob("docs/*.md")} - {"README.md"}
    for file in SOURCE:
        assert set(re.findall(r"docs/([\w-]+\.md)", file.read_text())) <= listed, file


@each_page
def test_commands_and_their_options_exist(page):
    for words in commands(page.read_text()):
        command, rest = get_command(app), list(words)
        while hasattr(command, "commands") and rest and not rest[0].startswith("-"):
            command = command.commands[rest.pop(0)]
        known = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
        assert set(re.findall(r"(?<![\w-])--[a-z-]+", " ".join(rest))) <= known | {"--help"}, words


def test_every_command_and_setting_is_documented_and_no_other_setting():
    text = "".join(each.read_text() for each in PAGES)
    assert set(get_command(app).commands) <= {words[0] for words in commands(text)}
    settings = set(Autograder.class_own_traits(config=True))
    assert set(re.findall(r"\bAutograder\.(\w+)", text)) <= settings
    assert {each for each in settings if not re.search(rf"[.`]{each}\b", text)} == set()


def test_the_data_model_names_every_table():
    named = set(re.findall(r"`(\w+)`", (ROOT / "docs/data-model.md").read_text()))
    assert set(metadata.tables) <= named
