import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.base import clone

from latentia import HMM, InputError, load
from tests.oracles import sequences as oracle
from tests.samples import weather

START, MOVES, EMITS = np.array([0.6, 0.4]), np.array([[0.7, 0.3], [0.4, 0.6]]), np.array([[0.9, 0.1], [0.2, 0.8]])
GIVEN = {"start": START, "transition": MOVES, "emission_probabilities": EMITS}
TAGGED = [["the", f"{stem}ow", f"{stem}ed"] for stem in "abcdefghijklmnopqrstuvwxyz"], [["D", "N", "V"]] * 26


@pytest.mark.parametrize("steps", [[0, None, 1], [0, np.nan, 1], np.array([[0], [np.nan], [1]]), ["0", None, "1"]])
def test_a_missing_step_is_summed_over(steps):
    assert np.exp(HMM.from_parameters(START, MOVES, EMITS).score(steps)) == pytest.approx(0.2363, abs=5e-5)


def test_a_state_that_fell_below_the_smallest_number_comes_back():
    hmm, steps = HMM.from_parameters([0.5, 0.5], np.eye(2), [[0.9, 0.1], [0.1, 0.9]]), [0] * 400 + [1] * 800
    assert hmm.score(steps) == pytest.approx(-1006.0156, abs=1e-4)
    assert np.allclose(hmm.predict_proba(steps), [0, 1]) and hmm.predict(steps).all()


@pytest.mark.filterwarnings("ignore:The model has")
@pytest.mark.parametrize("algorithm", ["baum-welch", "viterbi"])
def test_a_state_that_is_never_left_keeps_a_whole_row(algorithm):
    hmm = HMM(2, algorithm=algorithm, random_state=0).fit([0, 0, 0, 1])
    assert np.allclose(hmm.transmat_.sum(axis=1), 1) and np.allclose(hmm.emissionprob_.sum(axis=1), 1)
    assert hmm.score([0, 0, 0, 1]) == pytest.approx(hmm.log_likelihood_)


def test_an_impossible_sequence():
    hmm = HMM.from_parameters([1, 0], [[0.5, 0.5], [0, 1]], np.eye(2))
    assert hmm.score([0, 0, 1, 0, 1]) == -np.inf
    for method in hmm.predict, hmm.predict_proba, hmm.sample_paths:
        with pytest.raises(InputError, match="step 3 of sequence 1"):
            method([[0, 1], [0, 0, 1, 0, 1]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: HMM.from_parameters(START, MOVES * 1.1, EMITS), r"transition.*1\.1"),
        (lambda: HMM.from_parameters(START, np.eye(3), EMITS), "transition.*shape"),
        (lambda: HMM.from_parameters(START, MOVES, EMITS[:1]), "emission_probabilities.*shape"),
        (lambda: HMM.from_parameters([1.5, -0.5], MOVES, EMITS), "start"),
        (lambda: HMM.from_parameters(START, MOVES), "needs start"),
        (lambda: HMM.from_parameters(START, MOVES, EMITS).score([0, 1, 2]), "unknown symbol '2' at step 2"),
        (lambda: HMM.from_parameters(START, MOVES, EMITS).score([0, -1]), "unknown symbol '-1'"),
        (lambda: HMM.from_parameters(START, MOVES, EMITS).score([0, 1], lengths=[1, 2]), "lengths"),
        (lambda: HMM.from_parameters(START, MOVES, rates=[1, 2]).score([1, -2]), "count"),
        (lambda: HMM(emission="poisson").fit([1.5, 2, 3]), "count"),
        (lambda: HMM(emission="gaussian").fit(list("abc")), "numbers"),
        (lambda: HMM(fixed=["transition"]).fit([0, 1, 0]), "init"),
        (lambda: HMM().fit([]), "step"),
        (lambda: HMM().fit([1.0, np.inf, 2.5]), "inf"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_an_unknown_symbol_in_a_second_column_is_not_taken_for_another_row():
    table = pd.DataFrame(np.random.default_rng(0).choice(list("pq"), (200, 2)), columns=["a", "b"])
    hmm, new = HMM(2, random_state=0).fit(table), pd.DataFrame({"a": list("pqpqpq"), "b": list("qpqpqZ")})
    with pytest.raises(InputError, match="'b=Z' at step 5"):
        hmm.score(new)
    gapped = hmm.score(new.replace("Z", None))
    with pytest.warns(UserWarning, match="taken as missing"):
        assert hmm.set_params(unknown="missing").score(new) == pytest.approx(gapped)


def test_the_forms_of_several_sequences_agree():
    hmm, parts = HMM.from_parameters(START, MOVES, EMITS), [[0, 1, 1], [1, 0]]
    assert hmm.score(parts) == hmm.score([0, 1, 1, 1, 0], lengths=[3, 2]) == pytest.approx(sum(map(hmm.score, parts)))
    assert hmm.score(np.array([[0, 1, 1, 1, 0]]).T, [3, 2]) == hmm.score(parts)
    assert [own.tolist() for own in hmm.predict(parts)] == [hmm.predict(own).tolist() for own in parts]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_step_of_baum_welch_is_the_textbook_one():
    parts = [[0, 1, 1, 0, 0], [1, 1, 0]]
    hmm = HMM(init=GIVEN, max_iter=1).fit(parts)
    expected = oracle.baum_welch_step(START, MOVES, EMITS, parts)
    assert all(map(np.allclose, [hmm.startprob_, hmm.transmat_, hmm.emissionprob_], expected))


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.integers(0, 10**6), st.sampled_from(["categorical", "gaussian", "poisson", "negbin"]), st.booleans())
def test_training_never_lowers_its_objective(seed, emission, hard):
    steps = np.random.default_rng(seed).poisson(3, 40).astype(float)
    steps[::9] = np.nan
    options = {
        "algorithm": "viterbi" if hard else "baum-welch",
        "transition_prior": seed % 2,
        "emission_prior": seed % 3,
    }
    hmm = HMM(3, emission=emission, n_init=1, max_iter=30, random_state=seed, **options).fit(steps, lengths=[15, 25])
    assert (np.diff(hmm.trace_) > -1e-8).all()
    assert hmm.score(steps, lengths=[15, 25]) == pytest.approx(hmm.log_likelihood_)


def test_zeros_and_fixed_parameters_are_kept():
    wind = weather()["wind"]
    moves = [[0.8, 0.2, 0], [0, 0.8, 0.2], [0.2, 0, 0.8]]
    assert np.array_equal(
        HMM(3, init={"transition": moves}, transition_prior=1).fit(wind).transmat_ > 0, np.array(moves) > 0
    )
    hmm = HMM(init=GIVEN, fixed=["start", "emission"]).fit((wind > 20).astype(int))
    assert np.allclose(hmm.emissionprob_, EMITS) and np.allclose(hmm.startprob_, START)
    assert hmm.transmat_.diagonal().min() > 0.9 and hmm.n_parameters_ == 2


def test_a_starting_model_settles_the_number_of_states():
    wind = weather()["wind"]
    three = HMM(3, n_init=1, random_state=0).fit(wind)
    with pytest.raises(InputError, match="starting values have 3 states"):
        HMM(2, init=three).fit(wind)
    assert HMM(init=three).fit(wind).transmat_.shape == (3, 3)


def test_given_zeros_leave_each_column_of_symbols_adding_up_to_one():
    table = pd.DataFrame({"a": list("xxxxyyyy" * 5), "b": list("pqpqrrrp" * 5)})
    first = HMM(2, n_init=4, random_state=0).fit(table)
    assert HMM(init=first).fit(table).log_likelihood_ == pytest.approx(first.log_likelihood_, abs=1e-3)


def test_labelled_states_are_counted():
    hmm = HMM(transition_prior=1, emission_prior=0).fit(list("aabab"), list("xxyyy"))
    assert hmm.states_.tolist() == ["x", "y"] and hmm.symbols_.tolist() == ["a", "b"]
    assert np.allclose(hmm.transmat_, [[2 / 4, 2 / 4], [1 / 4, 3 / 4]])
    assert np.allclose(hmm.emissionprob_, [[1, 0], [1 / 3, 2 / 3]])
    assert HMM().fit(*TAGGED).predict(["the", "crow", "looked"]).tolist() == ["D", "N", "V"]


def test_a_few_labels_name_the_states():
    labels = ["calm", *[None] * 15, "storm", *[None] * 223]
    hmm = HMM(random_state=0).fit(weather()["wind"], labels)
    assert np.array_equal(hmm.predict(weather()["wind"]) == "storm", np.arange(240) // 15 % 2)


def test_full_covariances_are_learned_and_gaps_are_integrated_out():
    covariances = np.array([[[1, 0.8], [0.8, 1]], [[2, -1], [-1, 1]]])
    truth = HMM.from_parameters(START, MOVES, means=[[0, 0], [6, 6]], covariances=covariances)
    steps, states = truth.sample(3000, random_state=0)
    steps[::7, 0] = np.nan
    hmm = HMM(2, covariance="full", random_state=0).fit(steps)
    order = hmm.means_[:, 0].argsort()
    assert (
        np.allclose(hmm.covars_[order], covariances, atol=0.2) and (order[states] == hmm.predict(steps)).mean() > 0.99
    )
    densities = [
        stats.multivariate_normal(mean, own).pdf([1, 2])
        for mean, own in zip([[0, 0], [6, 6]], covariances, strict=True)
    ]
    expected = oracle.posterior(START, MOVES, np.array([densities, stats.norm([0, 6], 1).pdf(3.5)]))[0]
    assert truth.score(np.array([[1, 2], [np.nan, 3.5]])) == pytest.approx(np.log(expected))


def test_bic_chooses_and_threads_change_nothing():
    one, two = (HMM([1, 2, 3], emission="poisson", random_state=0, n_jobs=n).fit(weather()["callouts"]) for n in (1, 2))
    assert one.n_components_ == 2 and one.comparison_.equals(two.comparison_)
    assert one.bic(weather()["callouts"]) == pytest.approx(one.comparison_["bic"].min())
    ahead = one.forecast(weather()["callouts"], 200)["callouts_mean"]
    assert ahead.iloc[0] > 12 and 7 < ahead.iloc[-1] < 9.5


def saved_models():
    table = weather()[["wind", "pressure"]]
    return {
        "gaussian": (HMM(covariance="full", random_state=0), table, None),
        "poisson": (HMM([1, 2], emission="poisson", random_state=0), weather()["callouts"], None),
        "tagger": (HMM(random_state=0), *TAGGED),
    }


@pytest.mark.parametrize("name", saved_models())
def test_a_model_survives_saving_and_an_earlier_file_opens(name, tmp_path):
    hmm, steps, labels = saved_models()[name]
    hmm.fit(steps, labels).save(tmp_path / "model")
    earlier = load(Path(__file__).parents[1] / "files" / f"hmm-{name}-format-1.latentia")
    for other in load(tmp_path / "model"), pickle.loads(pickle.dumps(hmm)), clone(hmm).fit(steps, labels), earlier:
        assert other.score(steps) == pytest.approx(hmm.score(steps))
        columns = list((earlier if other is earlier else hmm).state_table())  # an earlier file has no standard errors
        pd.testing.assert_frame_equal(other.state_table(), hmm.state_table()[columns], rtol=1e-3, atol=1e-6)
    assert name != "tagger" or earlier.score(["the", "crow", "looked"]) > earlier.score(["the", "looked", "crow"]) + 5
    earlier.report(tmp_path / "alone.html")
    earlier.report(tmp_path / "with.html", steps, figures="png")
    assert "Over time" in (tmp_path / "with.html").read_text("utf-8")
    assert "Over time" not in (tmp_path / "alone.html").read_text("utf-8")
    assert (tmp_path / "figures" / "transitions.png").exists()


@pytest.mark.parametrize(
    ("name", "column", "emission", "k", "best"),
    [
        ("earthquakes", -1, "poisson", 2, -341.8787),
        ("earthquakes", -1, "poisson", 3, -328.5275),
        ("geyser", "waiting", "gaussian", 2, -1092.3995),
        ("geyser", "waiting", "gaussian", 3, -1050.3262),
    ],
)
def test_the_defaults_find_the_published_optima(data, name, column, emission, k, best):
    table = pd.read_csv(data.parent / "sequences" / f"{name}.csv")
    steps = table.iloc[:, -1] if column == -1 else table[column]
    found = [HMM(k, emission=emission, random_state=seed).fit(steps).log_likelihood_ for seed in range(20)]
    assert np.isclose(found, best, rtol=0, atol=0.01).sum() >= 19


def test_an_array_of_floats_is_read_as_its_table_is():
    hmm = HMM.from_parameters([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], means=[[0, 1], [2, -1]], covariances=[[1, 2]] * 2)
    x = hmm.sample(50, 0)[0]
    for own in x, np.asfortranarray(x), np.where(x > 2, np.nan, x):
        assert np.array_equal(hmm.predict_proba(own, [20, 30]), hmm.predict_proba(pd.DataFrame(own), [20, 30]))
    for bad, cause in (x * np.inf, "inf"), (x[:, :1], "features"):
        with pytest.raises(InputError, match=cause):
            hmm.predict(bad)


@pytest.mark.parametrize("symbols", [None, [2, 0, 1]])
def test_an_array_of_symbols_gives_what_a_list_does(symbols):
    emissions = [[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]]
    model, x = HMM.from_parameters([0.6, 0.4], [[0.7, 0.3], [0.4, 0.6]], emissions, symbols=symbols), [0, 2, 2, 0, 2]
    np.testing.assert_allclose(model.predict_proba(np.array(x), [2, 3]), model.predict_proba(x, [2, 3]))
    assert model.bic(np.array(x, np.uint8)[:, None]) == pytest.approx(model.bic(x))
    with pytest.raises(InputError, match="3"):
        model.score(np.array([0, 3]))
