"""The rig itself, against dsh without Wakeful: other tests lean on these behaviours."""

import pytest

from tests.support.model import Call, Fail, Say
from tests.support.rig import Rig


@pytest.fixture(scope="module")
def dsh(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("r")) as rig:
        yield rig.dsh.start()


def reason(turn_end):
    return turn_end["data"]["reason"]["kind"]


def test_a_step_is_spent_once_although_dsh_sends_a_failed_or_stopped_prompt_again(dsh):
    session = dsh.session()
    assert reason(session.run(Fail())) == "error"
    before = session.last_seq()
    session.busy()
    session.stop()
    assert reason(session.wait_event("turn/end", before)) == "aborted"
    assert session.call("bash", description="Greet", command="echo hello").strip() == "hello"
    assert reason(session.run(Say("and then", cut_off=True))) == "max-tokens"


def test_approvals_and_questions_are_answered_as_on_the_page(dsh):
    session = dsh.session(permission="read-only")
    wider = {"sandbox_permissions": "workspace-write", "justification": "to write"}
    question = {"id": "colour", "question": "Which?", "options": [{"label": "teal"}, {"label": "red"}]}
    prompt = session.prompt(
        Call("bash", description="Write", command="touch made", **wider),
        Call("ask_user_question", questions=[question]),
    )
    session.wait_ask().approve()
    session.wait_ask().answer(colour="teal")
    session.wait_answered(prompt)
    assert (session.cwd / "made").exists()
    assert "teal" in dsh.model.requests(session.id)[-1].results[0]
