"""Transitions that depend on covariates."""

import collections
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from latentia import HMM, Dataset, InputError, load
from latentia.hmm.inference import passes
from latentia.hmm.inference.tables import Table, room
from latentia.hmm.kernels.arrays import Chain
from tests.oracles import sequences as oracle
from tests.samples import panel

TABLE, STATES = panel()
FRAME = TABLE[["group", "stress", "score"]]
LENGTHS = [6] * 150
COVARIATES = ["group", "stress"]


def varying(seed, k, n_steps, sharpness=1.0, zeros=0.0):
    """Return a chain of three kinds of steps, its table, and what the oracles take."""
    generator = np.random.default_rng(seed)
    matrices = generator.random((3, k, k)) * (generator.random((3, k, k)) >= zeros) + 0.1 * np.eye(k)
    matrices /= matrices.sum(axis=2, keepdims=True)
    start = generator.dirichlet(np.ones(k))
    kinds = generator.integers(3, size=n_steps).astype(np.uint32)
    table = Table(n_steps, k, np.arange(n_steps, dtype=np.uint32), np.array([0, n_steps]))
    table.logs[:] = sharpness * generator.normal(size=(n_steps, k))
    return Chain.varying(start[None], matrices, kinds), table, start, matrices[kinds]


@given(st.integers(0, 10**6), st.integers(1, 3), st.integers(1, 5), st.sampled_from([0, 0.5]))
def test_the_passes_give_the_answers_of_enumeration(seed, k, n_steps, zeros):
    chain, table, start, transitions = varying(seed, k, n_steps, zeros=zeros)
    joint = oracle.varying_paths(start, transitions, np.exp(table.logs))
    found, best = passes.posterior(chain, table, 1, whole=True), passes.best_path(chain, table, 1)
    assert found.log_likelihood == pytest.approx(np.log(sum(joint.values())))
    assert joint[tuple(best.states)] == pytest.approx(max(joint.values())) == np.exp(best.log_probability)
    for step in range(n_steps):
        so_far = oracle.varying_in_logs(start, transitions, table.logs[: step + 1])[1]
        assert np.allclose(found.filtered[step], so_far[-1])
    assert np.allclose(found.states, so_far)
    assert np.allclose(passes.next_states(chain, table, 1), so_far[-1] @ transitions[-1])


@pytest.mark.parametrize(("zeros", "sharpness"), [(0, 1), (0, 30), (0, 900), (0.7, 1), (0.7, 60), (0.7, 900)])
def test_the_moves_of_each_kind_stay_right_where_scaling_would_underflow(zeros, sharpness):
    chain, table, start, transitions = varying(1, 4, 300, sharpness, zeros)
    total, states, moves = oracle.varying_in_logs(start, transitions, table.logs)
    work = passes.run_smoothing(chain, table, room(300, 4), passes.NONE, True, 1)
    assert work.likelihoods[0] == pytest.approx(total, rel=1e-10)
    assert np.allclose(work.states[:1200], states.ravel(), atol=1e-8)
    by_kind = [moves[chain.kinds[:-1] == kind].sum(axis=0) for kind in range(3)]
    assert np.allclose(work.moves.reshape(3, 4, 4), by_kind, atol=1e-6)


def test_paths_are_drawn_with_each_steps_own_matrix():
    chain, table, start, transitions = varying(4, 2, 4)
    counts = collections.Counter(map(tuple, passes.drawn_paths(chain, table, 20_000, 0).tolist()))

    def p_value(matrices):
        joint = oracle.varying_paths(start, matrices, np.exp(table.logs))
        expected = 20_000 * np.array(list(joint.values())) / sum(joint.values())
        return scipy.stats.chisquare([counts[path] for path in joint], expected).pvalue

    assert p_value(transitions) > 0.01 > 1e-6 > p_value(transitions[1:])


@pytest.fixture(scope="module")
def fitted():
    return HMM(2, covariates=COVARIATES, n_init=4, random_state=0).fit(FRAME, lengths=LENGTHS)


def test_planted_effects_are_found(fitted):
    table = fitted.coefficient_table()
    assert table["term"].tolist() == ["(intercept)", "group=treated", "stress"] * 2
    assert (np.abs(table["estimate"] - [-2, 1.2, 0, -1.5, 0, 0.8]) < 2.5 * table["se"]).all()
    assert (table["p"][[1, 5]] < 0.01).all() and fitted.n_parameters_ == 1 + 6 + 4
    assert fitted.score(FRAME, lengths=LENGTHS) == pytest.approx(fitted.log_likelihood_)
    assert (np.diff(fitted.trace_) > -1e-8).all() and (fitted.predict(FRAME, LENGTHS) == STATES).mean() > 0.93


def test_with_known_states_it_is_a_logistic_regression_on_the_step_before():
    table = HMM(covariates=["stress"], transition_prior=0).fit(FRAME[["stress", "score"]], STATES, lengths=LENGTHS)
    leaving = np.flatnonzero((STATES == 1) & (TABLE["wave"] < 6))
    peer = LogisticRegression(C=1e9, tol=1e-10).fit(TABLE[["stress"]].iloc[leaving], STATES[leaving + 1] == 0)
    found = table.coefficient_table()[2:]
    assert np.allclose(found["estimate"], [peer.intercept_[0], peer.coef_[0, 0]], atol=1e-4)
    x = np.column_stack([np.ones(len(leaving)), TABLE["stress"].iloc[leaving]])
    spread = peer.predict_proba(TABLE[["stress"]].iloc[leaving]).prod(axis=1)
    assert np.allclose(found["se"], np.sqrt(np.diag(np.linalg.inv(x.T * spread @ x))), rtol=1e-3)


def test_units_threads_and_unnamed_columns_change_nothing(fitted):
    array = np.column_stack([FRAME["group"] == "treated", 1000 * FRAME["stress"] + 5e5, FRAME["score"]]).astype(float)
    other = HMM(2, covariates=[0, 1], n_init=4, random_state=0, n_jobs=1).fit(array, lengths=LENGTHS)
    assert other.score(array, lengths=LENGTHS) == pytest.approx(fitted.log_likelihood_)
    slopes = [own.coefficient_table()["estimate"][5] for own in (fitted, other)]
    assert slopes[0] == pytest.approx(1000 * slopes[1], rel=1e-3)


def test_a_gap_takes_the_last_value_of_its_own_sequence(fitted):
    gapped = FRAME.assign(group=FRAME["group"].where(TABLE["wave"] == 3))
    assert fitted.score(gapped, lengths=LENGTHS) == pytest.approx(fitted.log_likelihood_)


@pytest.mark.parametrize("options", [{"algorithm": "viterbi"}, {"transition_prior": 3, "emission_prior": 1}])
def test_other_objectives_never_fall(options):
    hmm = HMM(2, covariates=COVARIATES, n_init=1, random_state=0, **options).fit(FRAME, lengths=LENGTHS)
    assert (np.diff(hmm.trace_) > -1e-8).all() and hmm.coefficient_table()["estimate"][1] > 0.5


def test_a_move_that_is_ruled_out_has_no_coefficients():
    hmm = HMM(init={"transition": [[0.8, 0.2], [0, 1]]}, covariates=["group"], n_init=2, random_state=0)
    hmm.fit(FRAME[["group", "score"]], lengths=LENGTHS)
    assert hmm.coefficient_table()["from"].tolist() == [0, 0] and hmm.transmat_[1, 0] == 0
    assert (np.diff(hmm.predict(FRAME[["group", "score"]], LENGTHS).reshape(-1, 6)) >= 0).all()


def test_a_move_that_one_group_never_makes_has_no_interval():
    states = np.where(TABLE["group"] == "control", np.repeat(STATES[::6], 6), STATES)
    table = HMM(covariates=COVARIATES).fit(FRAME, states, lengths=LENGTHS).coefficient_table()
    for column in "se", "p", "low", "high":
        assert table[column].isna().tolist() == [True, True, False] * 2


def test_a_model_survives_saving_and_the_stored_example_opens(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    for path in tmp_path / "model", Path(__file__).parents[1] / "files" / "hmm-covariates-format-2.latentia":
        other = load(path)
        assert other.covariates == COVARIATES
        assert other.score(FRAME, lengths=LENGTHS) == pytest.approx(fitted.log_likelihood_)
        pd.testing.assert_frame_equal(other.coefficient_table(), fitted.coefficient_table(), rtol=1e-2, atol=1e-4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda hmm: hmm.score(FRAME[["score"]]), "lacks the model's covariates"),
        (lambda hmm: HMM(2, covariates=["stres"]).fit(FRAME), "stress"),
        (lambda hmm: HMM(2, covariates=["stress"]).fit(FRAME, lengths=[1] * 900), "no move"),
        (lambda hmm: HMM(init=hmm, fixed="transition", covariates=COVARIATES).fit(FRAME), "cannot be fixed"),
        (lambda hmm: HMM(1).fit(FRAME).coefficient_table(), "without covariates"),
    ],
)
def test_bad_input_is_named(fitted, call, message):
    with pytest.raises(InputError, match=message):
        call(fitted)


def test_a_panel_on_the_command_line(latentia):
    table = TABLE.assign(truth=STATES).drop(index=range(8, 900, 40)).sample(frac=1, random_state=0)
    table.drop(columns="truth").to_csv("panel.csv", index=False)
    flags = "-k", "1,2", "--covariates", "group,stress", "--starts", 3
    result = latentia("hmm", "fit", "panel.csv", *flags, "-o", "out", "--json").json
    assert result["k"] == 2 and list(result["emissions"]) == ["score"] and len(result["coefficients"]) == 6
    assert result["covariate_test"]["df"] == 4 and result["covariate_test"]["p"] < 1e-3
    waves = pd.read_csv("out/waves.csv").query("state == 1")
    by_wave = table.groupby("wave")["truth"]
    assert np.allclose(waves["share"], by_wave.mean(), atol=0.06)
    assert waves["n_sequences"].tolist() == by_wave.size().tolist() and waves["wave"].tolist() == [1, 2, 3, 4, 5, 6]
    again = latentia("hmm", "decode", "out", "panel.csv", "-o", "new", "--json").json
    assert again["log_likelihood"] == pytest.approx(result["log_likelihood"])
    in_python = load("out/model.latentia").wave_table(Dataset.read("panel.csv"))
    assert np.allclose(in_python["share"], pd.read_csv("new/waves.csv")["share"])


def test_a_curve_is_one_line_of_the_summary_and_waves_may_span_two_columns(latentia):
    table = TABLE.assign(year=2020 + (TABLE["wave"] > 3), week=(TABLE["wave"] + 48) % 52 + 1).drop(columns="wave")
    table.drop(index=[1]).to_csv("weeks.csv", index=False)
    flags = "--columns", "score", "--covariates", "smooth(stress)", "--time", "year,week", "--starts", 1
    assert latentia("hmm", "fit", "weeks.csv", "-k", 2, *flags, "-o", "out").out.count("smooth(stress)") == 2
    waves = pd.read_csv("out/waves.csv")["wave"].unique().tolist()
    assert waves == ["2020 50", "2020 51", "2020 52", "2021 1", "2021 2", "2021 3"]


def test_the_published_optimum_of_the_speed_data(data):
    table = pd.read_csv(data.parent / "sequences" / "speed.csv")[["rt", "Pacc"]]
    assert HMM(2, covariates=["Pacc"], random_state=0).fit(table).log_likelihood_ == pytest.approx(-44.1995, abs=1e-3)
