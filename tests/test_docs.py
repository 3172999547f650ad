"""The manual's examples run, in order, in a folder that has the tables which they read."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.samples import customers, survey, weather

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
PRINTS = "# prints: "
SUBJECTS = "tax budget debt revenue trade", "war army navy peace treaty", "schools teachers pupils books science"


def examples(page):
    """Return each Python block, and each `latentia` command with what the `# prints:` lines under it promise.

    Lines that install or build are left to CI.
    """
    found = []
    for kind, block in re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL):
        if kind == "python":
            found.append(block)
            continue
        for line in block.replace("\\\n", "").splitlines():
            if line.startswith("latentia "):
                found.append((shlex.split(line, comments=True)[1:], []))
            elif line.startswith(PRINTS):
                found[-1][1].append(line.removeprefix(PRINTS))
    return found


def write_speeches():
    generator = np.random.default_rng(0)
    texts = [" and ".join(generator.choice(SUBJECTS[number % 3].split(), 40)) for number in range(60)]
    speakers = np.arange(60) // 4
    columns = {"year": 1900 + np.arange(60), "speaker": speakers, "party": np.where(speakers % 2, "Left", "Right")}
    pd.DataFrame(columns | {"text": texts}).to_csv("speeches.csv", index=False)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, latentia, request):
    if page.name == "sentence-vectors.md":
        request.getfixturevalue("default_encoder")
    write_speeches()
    customers().drop(columns="label").to_csv("customers.csv", index=False)
    survey(150)[0].to_csv("survey.csv", index=False)
    weather().to_csv("weather.csv", index=False)
    shutil.copytree(ROOT / "examples", "examples")
    names = {}
    for example in examples(page):
        if isinstance(example, str):
            exec(example, names)
        else:
            arguments, promises = example
            outcome = latentia(*arguments)
            assert outcome.status == 0, outcome.err
            printed = " ".join(outcome.out.split())
            assert not re.search(r"\bnan\b", printed), outcome.out
            for promise in promises:
                assert promise in printed, outcome.out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        text = (page.parent / (name or page.name)).read_text("utf-8", "replace")
        titles = [re.sub(r"[^\w -]", "", title) for title in re.findall(r"#+ (.*)", text)]
        assert not anchor or anchor in [title.lower().replace(" ", "-") for title in titles]
