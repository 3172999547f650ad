"""A clustering's categories and lists of rows, as a reader meets them."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from latentia import KMeans
from tests.samples import shoppers

HOSTILE = "</script><img src=x>"


@pytest.fixture(params=[1200, 360])
def page(browser, request):
    page, problems = browser.new_page(viewport={"width": request.param, "height": 700}), []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") == request.param
    page.close()
    assert problems == []


def column(details, number):
    return details.locator(f"td:nth-child({number})").all_text_contents()


def test_a_clusters_rows_are_listed_searched_and_sorted_by_keyboard(page, latentia):
    table = shoppers()[0].replace("app", HOSTILE)
    table.assign(name=[f"Ann Private{at}" for at in range(len(table))]).to_csv("in.csv", index=False)
    latentia("cluster", "fit", "in.csv", "-k", 3, "-o", "out")
    rows = pd.read_csv("out/rows.csv")
    k = rows["cluster"][7]
    own = rows[rows["cluster"] == k].sort_values("distance")
    page.goto(Path("out/report.html").absolute().as_uri())
    expect(page.locator("#categories figure").first).to_contain_text(HOSTILE)
    details = page.locator(f"#cluster-{k} details")
    details.get_by_text(f"List its {len(own)} rows").press("Enter")
    expect(details.get_by_role("status")).to_have_text(f"25 of {len(own)} shown")
    details.get_by_role("button", name="Show more").press("Enter")
    assert column(details, 2) == own["id"].astype(str).tolist()
    assert set(column(details, 5)) == set(own["channel"].fillna("–"))
    for _ in range(2):
        details.get_by_role("button", name="age").press("Enter")
    assert column(details, 3)[0] == "999*"
    details.get_by_role("button", name="spend").press("Enter")
    spends = [float(cell.replace(",", "").replace("–", "inf")) for cell in column(details, 4)]
    assert spends == sorted(spends)
    details.get_by_role("searchbox").fill(f"{own['id'].iloc[5]} ")
    assert column(details, 1) == [str(own.index[5] + 1)]
    details.get_by_role("searchbox").fill("private")
    expect(details.get_by_role("status")).to_have_text("No row matches")
    assert page.locator("img").count() == 0 and "Private" not in page.content()


def test_a_large_cluster_gets_a_stated_selection_and_a_small_one_is_whole(tmp_path):
    rows = np.random.default_rng(0).normal(size=(9000, 2))
    rows[:300] += 20
    KMeans(2, random_state=0).fit(rows).report(tmp_path / "report.html", rows)
    summaries = re.findall("<summary>(.*?)<", (tmp_path / "report.html").read_text("utf-8"))
    assert summaries == ["List 4,700 of its 8,700 rows", "List its 300 rows"]
