import pytest

from jobtui.model.lessons import Lessons
from jobtui.model.profile import Profile


@pytest.mark.parametrize(("typed", "chosen"), [(["cds"], "cds"), (["y", "cd", "cds"], "cds"), (["y", None], "users")])
def test_an_answer_that_is_no_choice_is_asked_for_again(typed, chosen):
    asked = []

    def ask(question):
        asked.append(question)
        return typed[len(asked) - 1]

    assert Lessons(Profile(), Profile(), print, ask).choose("Pick.", ["users", "cds"], "users") == chosen
    assert len(asked) == len(typed)
    assert all("Which of users, cds?" in question for question in asked)
