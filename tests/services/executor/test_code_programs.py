"""Going on from a snapshot gives what running the code again gives."""

import pytest

from konektor.services.errors import Refusal
from konektor.services.executor.checks import check_buildable
from konektor.services.executor.code import sandbox as caps
from konektor.services.executor.code.sandbox import HostAnswer, HostCall, Program, Sandbox, Start
from konektor.services.executor.definition import ToolDefinition
from tests.services.executor.making import texts

CHANCY = """
import random, time

def run():
    ballast, seen = "x" * SIZE, []
    for step in range(3):
        print("step", step)
        seen.append(call_tool("Echo", random.random(), uuid4(), time.time()))
    return seen
"""


@pytest.fixture
async def program_of():
    sandbox, start = Sandbox(), Start({}, "seed", 0)
    yield lambda code: Program(sandbox, ToolDefinition(name="Script", code=code), start)
    await sandbox.close()


async def finish(program, answers):
    while isinstance(step := await program.advance(answers), HostCall):
        answers.append(HostAnswer(step.digest, len(answers) + 1, step.args))
    return step.value


@pytest.mark.parametrize("size", ["1", "1_000_000"])
async def test_a_run_is_the_same_when_it_is_replayed(program_of, size):
    first, again = (program_of(CHANCY.replace("SIZE", size)) for _ in range(2))
    answers = []

    result = await finish(first, answers)

    assert [seen[3] for seen in result] == [0, 1, 2]
    assert await finish(again, answers) == result
    assert first.printed == again.printed == "step 0\nstep 1\nstep 2\n"


async def test_what_was_printed_outlives_an_error(program_of):
    program = program_of("def run():\n print('before')\n call_tool('A')\n print('after')\n 1 / 0")

    with pytest.raises(Refusal, match="Line 5: ZeroDivisionError"):
        await finish(program, [])

    assert program.printed == "before\nafter\n"


@pytest.mark.parametrize(
    ("work", "code"),
    [("print('x' * 10_000)", "code_memory"), ("sum(range(10**6))", "code_timeout")],
)
async def test_a_cap_counts_the_whole_run(program_of, monkeypatch, work, code):
    monkeypatch.setattr(caps, "CPU_SECONDS", 0.05)
    monkeypatch.setattr(caps, "HOST_CALLS", 500)

    with pytest.raises(Refusal) as refused:
        await finish(program_of(f"def run():\n while True:\n  {work}\n  call_tool('A')"), [])

    assert refused.value.code == code


async def test_instances_and_sets_leave_as_json(program_of):
    source = """
import collections, dataclasses, datetime

@dataclasses.dataclass
class Line:
    tags: set

def run():
    point = collections.namedtuple("Point", "x y")(1, 2)
    return [Line({"b", "c", "a"}), point, datetime.date(2027, 1, 31), {7: None}]
"""
    expected = [{"tags": ["a", "b", "c"]}, [1, 2], "2027-01-31", {"7": None}]

    assert await finish(program_of(source), []) == expected


@pytest.mark.parametrize("arguments", ["code, url", "code, *, url", "url, code='A'"])
def test_an_argument_that_nothing_fills_is_refused_on_saving(arguments):
    source = f"def run({arguments}): pass"

    with pytest.raises(Refusal, match="add a parameter named url"):
        check_buildable(ToolDefinition(name="Script", code=source, parameters=texts("code")))
