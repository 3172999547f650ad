import datetime

import numpy as np
import pandas as pd
import pytest

from latentia import InputError
from latentia.io.dates import read_times, to_date, to_moments

DAYS = [datetime.date(1987, 2, 26), datetime.date(1999, 12, 3), datetime.date(2024, 1, 2)]


def read(cells, order=None):
    return read_times(pd.Series(cells, dtype=object), "when", order)


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%d-%b-%Y 00:00:00.00",
        "%B %d, %Y",
        "%Y%m%d",
        "%Y/%m/%d",
        "%d/%m/%y",
    ],
)
def test_every_spelling_gives_the_same_days(form):
    times = read([day.strftime(form) for day in DAYS])
    assert times.cells(times.values) == [day.isoformat() for day in DAYS]


def test_years_are_numbers_and_gaps_are_gaps():
    times = read([1790, "1800", " 1810.0 ", None, "n/a"])
    assert not times.are_dates
    np.testing.assert_array_equal(times.values, [1790, 1800, 1810, np.nan, np.nan])


def test_an_ambiguous_order_is_asked_for():
    with pytest.raises(InputError, match="date_order='dmy"):
        read(["01/02/2024", "03/04/2024"])
    assert read(["01/02/2024"], "dmy").values > read(["01/02/2024"], "mdy").values


@pytest.mark.parametrize(
    ("cells", "message"), [(["13/01/2024", "01/13/2024"], "one way"), (["red", "May"], "years or dates")]
)
def test_what_is_not_a_time_is_refused(cells, message):
    with pytest.raises(InputError, match=message):
        read(cells)


@pytest.mark.parametrize("cells", [["43847", "43870"], [1579219200, 1581206400], [1579219200000, 1581206400000]])
def test_counted_days_and_seconds_are_dates_only_in_a_column_so_named(cells):
    times = read_times(pd.Series(cells), "Created")
    assert [to_date(value).date().isoformat() for value in times.values] == ["2020-01-17", "2020-02-09"]
    assert read_times(pd.Series(cells), "rank").values.tolist() == list(map(float, cells))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["Jan-22", "Dec-23"], ["2022-01-01", "2023-12-01"]),
        (["202201", "202312"], ["2022-01-01", "2023-12-01"]),
        (["1/20/70", "1/20/21"], ["1970-01-20", "2021-01-20"]),
        (["2009-10", "2010/11", "2011-2012"], [2009, 2010, 2011]),
        (["2009-10", "2010-10"], ["2009-10-01", "2010-10-01"]),
        (["27-MAR-1987 00:02:59.13RM", "19-OCT-1987"], ["1987-03-27", "1987-10-19"]),
    ],
)
def test_months_short_years_and_damaged_times(cells, expected):
    times = read(cells)
    assert times.cells(times.values) == expected


def test_a_day_with_no_year_is_not_a_date():
    with pytest.raises(InputError, match="years or dates"):
        read(["22-Jan", "Feb 23"])


def test_times_of_day_are_kept_when_their_days_are_parsed_once():
    texts = ["26-FEB-1987 15:01:01.79", "26-FEB-1987 9:05", "Feb 26 1987 9:05 PM", "1987-02-27 23:59:59+02:00"]
    expected = ["1987-02-26T15:01:01.790", "1987-02-26T09:05", "1987-02-26T21:05", "1987-02-27T21:59:59"]
    np.testing.assert_array_equal(to_moments(read_times(pd.Series(texts), "date").values), np.array(expected, "M8[ms]"))
