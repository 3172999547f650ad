"""What survey platforms and instruments add to a table: more rows of header, and columns of their own."""

import itertools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from latentia.io.numbers import GAPS
from latentia.io.table import Table, typed_cell
from latentia.wording import counted

QUALTRICS, SURVEYMONKEY, GOOGLE_FORMS = "Qualtrics", "SurveyMonkey", "Google Forms"
_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']""", re.IGNORECASE)
_WHOLE_ANSWER = "response", "open-ended response"  # SurveyMonkey's second row, under a question of one column
_NUMERAL = re.compile(r"[-+(]?[$€£]? ?[.,]?\d[\d., ]*([eE][-+]?\d+)? ?[%€)]?")
_UNIT = re.compile(
    r"[(\[].+[)\]]|[%‰$€£¥]|°.?|(?!n/a)\S+/\S+|[kcmµn]?(m|g|l|s|mol|hz|w|wh|pa|v|j)[23²³]?|hpa|ppm|ppb|bpm|mmhg|kcal"
    r"|ft|in|lbs?|oz|mph|ha|eur|usd|gbp|chf|percent|deg ?[cf]|h|min|sec|(year|month|week|day|hour|minute|second)s",
    re.IGNORECASE,
)
# Names in lower case and without spaces or signs. The first set gives a platform away; the second could be anyone's.
_OWN_COLUMNS = {
    QUALTRICS: (
        "responseid responseset durationinseconds recordeddate recipientlastname recipientfirstname recipientemail "
        "externalreference externaldatareference locationlatitude locationlongitude locationaccuracy "
        "distributionchannel userlanguage",
        "startdate enddate status ipaddress progress finished",
    ),
    SURVEYMONKEY: (
        "collectorid collectornm customdata customdata1",
        "respondentid startdate enddate ipaddress emailaddress firstname lastname",
    ),
    GOOGLE_FORMS: ("", "timestamp emailaddress username"),
}
_QUALTRICS_LOG = re.compile(
    r"Q_(Recaptcha|RelevantID|BallotBox|TotalDuration|URL|DataPolicy|Duplicate).*|.+_DO(_.+)?|.+_NPS_GROUP"
    r"|.+_(First.Click|Last.Click|Page.Submit|Click.Count|Browser|Operating.System|Resolution)"
)
_TRIALS = {"Status": ("Survey Preview", "Survey Test", "1", "2"), "DistributionChannel": ("preview", "test")}
_WRITE_IN = re.compile(r".+_\d+_TEXT|(?i:.*\[[^\[]*(please (specify|describe|explain)|self-describe)[^\[]*\])")


class Header(NamedTuple):
    """What the rows above the data say about each column."""

    names: list[str]
    labels: list[str]  # a question's wording, or a name with its unit; empty where there is none
    n_rows: int = 1
    holds: str = ""  # what the rows after the first are
    platform: str = ""


def _key(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name)).lower()


def platform_of(names: Iterable[object]) -> str:
    """Tell an export by its columns' names, as one must where it was saved for SPSS or lost its other header rows."""
    names = list(names)
    keys = set(map(_key, names))
    for platform, (telling, common) in _OWN_COLUMNS.items():
        n_telling = len(keys.intersection(telling.split()))
        if n_telling and n_telling + len(keys.intersection(common.split())) > 3:
            return platform
    asks = any(str(name).endswith(("?", "]")) for name in names)
    return GOOGLE_FORMS if asks and _key(names[0]) == "timestamp" else ""


def platform_columns(names: Iterable[object], platform: str) -> list[object]:
    """Return the columns that the platform fills in, and no respondent."""
    own = " ".join(_OWN_COLUMNS.get(platform, ())).split()
    return [
        name for name in names if _key(name) in own or (platform == QUALTRICS and _QUALTRICS_LOG.fullmatch(str(name)))
    ]


def is_write_in(name: object) -> bool:
    """Say whether a column of an export holds what respondents typed beside a choice like Other."""
    return bool(_WRITE_IN.fullmatch(str(name)))


def without_previews(table: Table) -> Table:
    """Take out the responses in which a Qualtrics survey's author tried it, unless there are no others."""
    cells = table.cells
    if (table.platform or platform_of(cells.columns)) != QUALTRICS:
        return table
    is_trial = np.zeros(len(cells), bool)
    for name in _TRIALS.keys() & set(cells.columns):
        is_trial |= np.array([typed_cell(cell) in _TRIALS[name] for cell in cells[name].tolist()], bool)
    if is_trial.all() or not is_trial.any():
        return table
    table.notes.append(f"Skipped {counted(int(is_trial.sum()), 'response')} marked as a preview or a test.")
    return table._replace(cells=cells[~is_trial].reset_index(drop=True))


def _padded(cells: list[str], width: int) -> list[str]:
    return (cells + [""] * width)[:width]


def _qualtrics(rows: Sequence[list[str]]) -> Header | None:
    """Its CSV has names, wording and JSON. Its workbooks lack the JSON, and old files have V1, V2… as names."""
    names, width = rows[0], len(rows[0])
    with_ids = [at for at, cells in enumerate(rows[1:3], 1) if any(map(_IMPORT_ID.match, cells))]
    if with_ids == [1]:
        return Header(names, [""] * width, 2, "Qualtrics' own ids", QUALTRICS)
    wording = _padded(rows[1], width)
    own = set(platform_columns(wording, QUALTRICS))
    are_old = [bool(re.fullmatch(r"V\d+", name)) for name in names]
    repeats = any(
        label in own and (old or (label != name and _key(label) == _key(name)))
        for name, label, old in zip(names, wording, are_old, strict=True)
    )
    if not (with_ids or repeats):
        return None
    old_names = {"Name": "RecipientLastName", "EmailAddress": "RecipientEmail"}
    names = [
        old_names.get(label, label) if old else name for name, label, old in zip(names, wording, are_old, strict=True)
    ]
    return Header(names, wording, 3 if with_ids else 2, "the questions' wording", QUALTRICS)


def _two_tiers(first: list[str], second: list[str]) -> list[str]:
    """Name columns that stand under a common heading, which is written above the first of them or above each."""
    names, heading = [], ""
    for upper, lower in itertools.zip_longest(first, second, fillvalue=""):
        heading = upper or heading
        if lower.lower() in ("", *_WHOLE_ANSWER, heading.lower()):
            names.append(upper or (heading if lower else ""))
        else:
            names.append(f"{heading} [{lower}]" if heading else lower)
    return names


def _surveymonkey(rows: Sequence[list[str]]) -> Header | None:
    first, second = rows[0], _padded(rows[1], len(rows[0]))
    answers = [at for at, cell in enumerate(second) if cell.lower() in _WHOLE_ANSWER]
    recurs = any(cells[at : at + 1] == [second[at]] for cells in rows[2:] for at in answers)
    has_id = _key(first[0]) == "respondentid" and not second[0] and all(cells[0] for cells in rows[2:])
    if not (
        (has_id and (answers or "" in first or "collectorid" in map(_key, first))) or (len(answers) > 1 and not recurs)
    ):
        return None
    names = _two_tiers(first, rows[1])
    return Header(names, [""] * len(names), 2, "the questions' choices", SURVEYMONKEY)


def export_header(rows: Sequence[list[str]]) -> Header | None:
    """Return the header of a platform's export, if these rows start with one."""
    return (_qualtrics(rows) or _surveymonkey(rows)) if len(rows) > 1 else None


def _describes_columns(row: list[str], rest: Sequence[list[str]], is_expected: bool) -> bool:
    """Tell a row of units or wording from one of data: nothing in it is like what stands below it.

    One word above numbers may be a slip, unless it is a unit or a second row `is_expected`.
    """
    below = [[cell for cell in own if cell.lower() not in GAPS] for own in itertools.zip_longest(*rest, fillvalue="")]
    filled = [(cell, own) for cell, own in zip(row, below, strict=False) if cell.lower() not in GAPS]
    if not filled or any(_NUMERAL.match(cell) or cell in own for cell, own in filled):
        return False
    above_numbers = [cell for cell, own in filled if own and all(map(_NUMERAL.fullmatch, own))]
    if above_numbers and (all(map(_UNIT.fullmatch, above_numbers)) or len(set(above_numbers)) > 1 or is_expected):
        return len(rest) > 2 or all(map(_UNIT.fullmatch, above_numbers))
    n_questions = sum(cell.endswith("?") and 0 < 2 * len(set(own)) <= len(own) for cell, own in filled)
    return n_questions > 1 and 2 * n_questions >= len(filled)


def plain_header(rows: Sequence[list[str]]) -> Header:
    """Return the header that these rows start with: names, and perhaps units, wording or a second tier of names."""
    names = rows[0]
    second = _padded(rows[1], len(names)) if len(rows) > 2 else []
    has_groups = any(
        upper in ("", before) and lower for before, upper, lower in zip(names, names[1:], second[1:], strict=False)
    )
    if not second or not _describes_columns(rows[1], rows[2:], has_groups):
        return Header(names, [""] * len(names))
    if has_groups:
        joined = _two_tiers(names, second)
        if all(second) and len(set(second)) == len(second) and not all(map(_UNIT.fullmatch, second[1:])):
            return Header(second, _padded(joined, len(second)), 2, "the columns' own names")
        return Header(joined, [""] * len(joined), 2, "more of the columns' names")
    labels = [
        f"{name} ({cell.strip('()[]')})" if _UNIT.fullmatch(cell) else "" if cell.lower() in GAPS else cell
        for name, cell in zip(names, second, strict=True)
    ]
    return Header(names, labels, 2, "the columns' units or wording")
