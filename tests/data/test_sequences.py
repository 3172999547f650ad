"""Sequences, their order and their missing steps."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from latentia import HMM, Dataset, InputError
from latentia.data.dataset import sheet_of
from latentia.data.sequences import arrange


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("sequences") / "a.csv"

    def dataset(table, **options):
        pd.DataFrame(table).to_csv(path, index=False)
        return Dataset.read(path, **options)

    return dataset


@pytest.fixture
def order(saved):
    def arranged(columns, **options):
        table = pd.DataFrame(columns)
        return arrange(sheet_of(saved(table.assign(y=np.arange(len(table)) * 0.37 + 0.001), **options)))

    return arranged


def dates(frequency, n, start="2024-01-01"):
    return pd.date_range(start, periods=n, freq=frequency)


HOURS = dates("h", 24 * 21)
OFFICE_HOURS = HOURS[(HOURS.hour // 8 == 1) & (HOURS.day_of_week < 5)]


@pytest.mark.parametrize(
    "times",
    [
        *(dates(frequency, 40) for frequency in ("D", "B", "W", "2D", "MS", "ME", "QE", "YS", "h", "15min", "250ms")),
        dates("D", 40, "2024-03-10").tz_localize("Europe/Berlin"),
        pd.bdate_range("2024-01-01", periods=40, freq="C", weekmask="Sun Mon Tue Wed Thu"),
        OFFICE_HOURS,
        np.arange(1950, 2030, 2),
        np.arange(40) / 10,
    ],
    ids=lambda times: str(times[1]),
)
def test_a_grid_has_gaps_only_where_rows_are_absent(order, times):
    assert order({"time": times}).offsets.tolist() == [0, len(times)]
    kept = np.delete(np.arange(len(times)), [7, 8, 9, 20])
    found = order({"time": times[kept][::-1]})
    assert np.flatnonzero(found.places < 0).tolist() == [7, 8, 9, 20] and found.places[0] == len(kept) - 1


@pytest.mark.parametrize("unit", [None, "s", "D"])
def test_irregular_times_order_the_rows_and_add_no_steps(order, unit):
    times = np.cumsum(np.random.default_rng(0).integers(1, 30, 60))[::-1]
    found = order({"time": times if unit is None else pd.to_datetime(times, unit=unit, origin="2020-01-01")})
    assert found.places.tolist() == list(range(60))[::-1]


def test_unevenly_spaced_waves_are_one_step_each(order):
    table = pd.DataFrame({"id": np.repeat([1, 2, 3, 4], 5), "month": [0, 1, 3, 7, 12] * 4}).drop(index=7)
    assert np.flatnonzero(order(table).places < 0).tolist() == [7]


def test_a_gap_adds_only_so_many_steps(order):
    assert order({"t": [1, 2, 3, 4, 10**9]}).offsets[-1] == 5 + 1000
    times = np.cumsum([1, 1, 900] * 1000)
    assert 50_000 < order({"t": times}).offsets[-1] <= 3000 + 100_000


@pytest.mark.parametrize("month", [lambda date: date.month, lambda date: date.strftime("%b")])
def test_a_year_and_a_month_are_one_time(order, month):
    months = dates("MS", 40).delete(5)[::-1]
    found = order({"year": months.year, "month": list(map(month, months))})
    assert found.offsets.tolist() == [0, 40] and found.places[[0, 5]].tolist() == [38, -1]


@pytest.mark.parametrize("name", ["time", "position", "day"])
def test_a_measurement_that_is_called_like_a_time_is_left_alone(order, name):
    found = order({name: np.random.default_rng(0).integers(1, 30, 60)})
    assert found.places is None and found.roles.time is None


def test_two_columns_can_part_the_sequences_and_else_the_user_is_asked(order):
    table = {"shop": np.repeat(list("ab"), 20), "item": np.repeat(list("uvuv"), 10), "date": [*dates("D", 10)] * 4}
    with pytest.raises(InputError, match=r"rows 1 and 11 have the same 'date'.*sequence"):
        order(table)
    assert order(table, sequence="shop,item").names == ["a / u", "a / v", "b / u", "b / v"]


def test_dates_that_could_be_read_two_ways_are_asked_about(order):
    table = {"date": [f"01/{month:02}/2024" for month in range(12, 0, -1)]}
    with pytest.raises(InputError, match="date_order"):
        order(table)
    assert order(table, date_order="dmy").places[0] == 11


def test_the_wage_panels_people_are_its_sequences(data):
    found = arrange(sheet_of(Dataset.read(data.parent / "sequences" / "wagepan.csv")))
    assert (found.roles.sequence, found.roles.time, len(found.names)) == ("nr", "year", 545)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.booleans(), st.booleans(), st.sampled_from(["id", "zq"]))
def test_shuffling_the_rows_does_not_change_the_likelihood(saved, seed, as_dates, named, subject):
    generator = np.random.default_rng(seed)
    times = dates("D", 15) if as_dates else np.arange(15)
    table = pd.DataFrame({subject: np.repeat([30, 4, 100], 15), "time": [*times] * 3})
    table = table.assign(y=generator.normal(3 * generator.integers(0, 2, 45)), z=generator.choice(list("abc"), 45))
    table = table[generator.random(45) < 0.85]
    roles = {"sequence": subject, "time": "time"} if named else {}
    model = HMM(2, n_init=2, random_state=0).fit(saved(table, **roles))
    states, rows = model.predict(saved(table)), generator.permutation(len(table))
    shuffled = saved(table.iloc[rows], **roles)
    assert HMM(2, n_init=2, random_state=0).fit(shuffled).log_likelihood_ == model.log_likelihood_
    assert model.predict(shuffled).tolist() == states[rows].tolist()
    assert list(model.emission_table()["column"].unique()) == ["y", "z"]
