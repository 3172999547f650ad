"""What a reader can do on a tree's page: enter a case, and go from a leaf to its rule."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from latentia import DecisionTree, RegressionTree

HOSTILE = '</script><img src=x onerror="window.hacked=1">'


@pytest.fixture(scope="module")
def rows():
    generator = np.random.default_rng(0)
    X = pd.DataFrame({"age": generator.integers(18, 80, 600), "smokes": generator.integers(0, 2, 600)})
    X["town"] = generator.choice(["Ayr", "Bath", HOSTILE], 600)
    return X, (X["age"] > 50) + X["smokes"] + 2 * (X["town"] == "Ayr") + generator.normal(size=600) / 2


@pytest.fixture
def opened(browser, tmp_path):
    page, problems = browser.new_page(), []
    page.on("pageerror", problems.append)

    def run(model, width=1200):
        model.report(tmp_path / "report.html")
        page.set_viewport_size({"width": width, "height": 700})
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield run
    assert problems == [] and page.evaluate("window.hacked") is None
    page.close()


@pytest.mark.filterwarnings("ignore:.*unseen in training")
@pytest.mark.parametrize(("estimator", "width"), [(DecisionTree, 1200), (RegressionTree, 360)])
def test_a_case_gets_the_librarys_path_and_answer(opened, rows, estimator, width):
    X, y = rows
    model = estimator().fit(X, y if estimator is RegressionTree else np.where(y > 1.5, "ill", "well"))
    page = opened(model, width)
    for age, smokes, town in ("70", "1", HOSTILE), ("", "0", "Bath"), ("30.5", "", ""), ("60", "1", "another level"):
        page.get_by_label("age", exact=True).fill(age)
        page.get_by_label("smokes", exact=True).select_option(label=smokes)
        page.get_by_label("town", exact=True).select_option(label=town)
        case = pd.DataFrame({"age": [float(age or "nan")], "smokes": float(smokes or "nan"), "town": town or None})
        expected = getattr(model, "predict_proba", model.predict)(case).ravel()
        assert page.evaluate("estimateFor(readCase().values)") == pytest.approx(expected, abs=1e-9)
        answer = model.predict(case)[0] if estimator is DecisionTree else f"about {expected[0]:.3g}"
        expect(page.locator(".answer b")).to_have_text(answer)
        expect(page.locator("#case-result li").last).to_contain_text(f"(node {model.apply(case)[0]},")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    page.get_by_label("age", exact=True).fill("1,500")
    expect(page.locator("#case-result")).to_have_text("Write age as a plain number, such as 1500 or 2.5.")
    page.get_by_role("button", name="Clear").click()
    expect(page.locator("#case-result li")).to_have_count(1)


@pytest.mark.parametrize("width", [1200, 360])
def test_a_case_and_a_leaf_lead_to_their_rules_by_keyboard(opened, width):
    page = opened(DecisionTree().fit(pd.DataFrame({"size": range(20)}), ["small"] * 12 + ["large"] * 8), width)
    page.get_by_label("size", exact=True).focus()
    page.keyboard.type("15\n")
    for key in "Tab", "Tab", "Enter":
        page.keyboard.press(key)
    expect(page.locator("tr:target")).to_contain_text("size is above 11.5")
    page.locator("#tree svg a").first.press("Enter")
    expect(page.locator("tr:target")).to_contain_text("size is at most 11.5")


@pytest.mark.parametrize("width", [1200, 360])
def test_leaves_lead_to_their_rules(opened, rows, width):
    model = RegressionTree(prune=False, min_samples_leaf=5).fit(*rows)
    page = opened(model, width)
    links = page.eval_on_selector_all("a[href^='#rule-']", "all => all.map(link => link.getAttribute('href').slice(1))")
    assert set(links) == set(page.eval_on_selector_all(".rules tr[id]", "all => all.map(row => row.id)"))
    narrowest = model.rules()[-1]
    page.get_by_text("Open all").click()
    page.get_by_role("link", name=f"node {narrowest.node}", exact=True).click()
    expect(page.locator("details tr:target")).to_be_in_viewport()
    expect(page.locator("tr:target")).to_contain_text(" and ".join(narrowest.conditions))
    model = RegressionTree(max_depth=2).fit(*rows)
    page, rule = opened(model, width), model.rules()[0]
    expect(page.locator("#tree svg")).to_contain_text(f"#{rule.node}:")
    page.locator(f"#tree svg a[href='#rule-{rule.node}']").click()
    expect(page.locator("tr:target")).to_contain_text(rule.conditions[0])
