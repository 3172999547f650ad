"""Clicking the states of a network's page."""

from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from latentia import BayesianNetwork, InputError
from latentia.network.report import live
from latentia.network.report.diagram import chance
from tests.network.made import asia, flat, grid, random_network

BELIEFS = "facts => beliefsGiven(new Map(facts))?.flat()"


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a network's report. No test may cause an error on the console."""
    page, problems = browser.new_page(), []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)

    def open_report(net, **options):
        net.report(tmp_path / "page.html", **options)
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield open_report
    page.close()
    assert problems == []


def check_beliefs(page, net, n_cases):
    generator = np.random.default_rng(0)
    for _ in range(n_cases):
        known, facts = {"observed": {}, "set": {}}, []
        for variable in generator.permutation(len(net.variables))[: generator.integers(6)].tolist():
            name = net.variables[variable]
            kind = "set" if isinstance(net, BayesianNetwork) and generator.random() < 0.3 else "observed"
            state = int(generator.integers(len(net.states[name])))
            known[kind][name] = net.states[name][state]
            facts.append([variable, {"kind": kind, "state": state}])
        found = page.evaluate(BELIEFS, facts)
        try:
            wanted = flat(net.marginals(known["observed"], do=known["set"]))
        except InputError:
            assert found is None
        else:
            assert found == pytest.approx(wanted, abs=1e-9)


@pytest.mark.parametrize("name", ["asia", "alarm", "insurance", "hepar2"])
def test_beliefs_equal_the_library_s(opened, data, name):
    net = BayesianNetwork.read(data.parent / "networks" / "bnlearn" / f"{name}.bif.gz")
    check_beliefs(opened(net), net, 12)


def test_so_they_do_with_zeros_constants_and_extreme_tables(opened):
    for net in *(random_network(seed, True, 0.5).net for seed in range(3)), grid(3, [1e200, 1, 1, 1e-200]):
        check_beliefs(opened(net), net, 8)


def shown(page, net, name):
    """Return the belief in a variable's first state, on its card and in the drawing."""
    variable = net.variables.index(name)
    in_drawing = "v => rowShapes(network.boxes.find(box => box.variable === v), 0).label.textContent"
    return {
        page.locator(f'[data-variable="{variable}"] tr[data-state="0"] td').last.text_content(),
        page.evaluate(in_drawing, variable),
    }


@pytest.mark.parametrize("width", [1200, 375])
def test_clicks_and_keys_observe_set_and_clear(opened, width):
    page = opened(net := asia(), given={"xray": "yes"})
    page.set_viewport_size({"width": width, "height": 700})
    in_drawing, on_card = (
        page.locator(place).get_by_role("button", name="bronc=yes") for place in ("#graph", ".cards")
    )
    in_drawing.click()
    expect(on_card).to_have_attribute("aria-pressed", "true")
    assert shown(page, net, "smoke") == {chance(net.query("smoke", {"xray": "yes", "bronc": "yes"})["yes"])}
    page.get_by_label("Set by force").check()
    on_card.press("Enter")
    expect(page.get_by_role("status")).to_have_text("Doing bronc=yes. Given xray=yes.")
    assert shown(page, net, "dysp") == {chance(net.query("dysp", {"xray": "yes"}, do={"bronc": "yes"})["yes"])}
    in_drawing.press("Space")
    expect(page.get_by_role("status")).to_have_text("Given xray=yes.")
    page.get_by_role("button", name="Clear all").click()
    assert shown(page, net, "lung") == {"0.055"}
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_an_impossible_click_changes_nothing(opened):
    page = opened(net := asia(), given={"lung": "yes"})
    page.locator("#graph").get_by_role("button", name="either=no").click()
    expect(page.get_by_role("status")).to_have_text("either=no is impossible here. Given lung=yes.")
    assert shown(page, net, "either") == {"1"}


def test_names_stay_text(opened):
    name = "</script><img src=x onerror=alert(1)><!--"
    page = opened(BayesianNetwork([], {name: [name, "b"]}, {name: [0.5, 0.5]}))
    page.locator(".cards button").first.click()
    expect(page.get_by_role("status")).to_have_text(f"Given {name}={name}.")


def test_a_network_that_is_too_large_gives_the_command(latentia, monkeypatch):
    monkeypatch.setattr(live, "_MOST_PRODUCTS", 10)
    asia().write("asia.bif")
    latentia("network", "show", "asia.bif", "-o", "out")
    page = Path("out/report.html").read_text("utf-8")
    assert "latentia network query FILE --given VAR=STATE" in page and "JunctionTree" not in page


def test_the_page_of_a_query_starts_with_its_answer(opened, latentia):
    page = opened(net := asia())
    net.write("asia.bif")
    latentia("network", "query", "asia.bif", "asia", "--given", "xray=yes", "-o", "out")
    page.goto(Path("out/report.html").absolute().as_uri())
    answer = net.query("asia", {"xray": "yes"})
    expect(page.locator("#findings dd").first).to_have_text(
        f"asia: yes {chance(answer['yes'])}, no {chance(answer['no'])}"
    )
    expect(page.locator("dt:text('Moved most') + dd div").first).to_contain_text("either")
