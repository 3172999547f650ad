"""The groups of flags that commands share. Nothing heavy is imported here, so that `--help` is quick."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from latentia.core.errors import InputError

_MOST_SIZES = 100
RUNNING = Group("Output and running", sort_key=8)
_TYPES = Group("Types of a table's columns", sort_key=10)

Embed = Annotated[list[str] | None, Parameter(consume_multiple=(0, 1))]  # a flag whose value may be left out

Format = Literal[
    "lines",
    "csv",
    "json",
    "workbook",
    "parquet",
    "arff",
    "spss",
    "stata",
    "sas",
    "r",
    "uci",
    "ldac",
    "mat",
    "mm",
    "dtm",
    "tokens",
    "fasta",
]
OneInput = Annotated[Path, Parameter(allow_leading_hyphen=False)]
Inputs = Annotated[list[Path], Parameter(name="INPUT", allow_leading_hyphen=False, required=True)]


@Parameter(name="*", group=RUNNING)
@dataclass(frozen=True)
class Common:
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None
    """The folder to write into. Without it, nothing is saved."""
    overwrite: bool = False
    """Replace files there that you have changed, or that latentia did not write."""
    json: bool = False
    """Print the result as one JSON object."""
    quiet: Annotated[bool, Parameter(alias="-q")] = False
    """Show no progress."""
    threads: int = -1
    """How many threads to use; by default all, or OMP_NUM_THREADS. The result is the same for any number."""
    seed: int = 0
    """The seed of the random numbers. Default 0. A saved chain keeps its own."""


Scheduler = Annotated[
    str | None,
    Parameter(group=RUNNING, help="The address of a dask scheduler, whose workers do the fit. The result is the same."),
]
Covariates = Annotated[
    str | None,
    Parameter(help="Columns to regress on, as a,b. An interaction is a:b, and a curve is smooth(x)."),
]
DateOrder = Annotated[
    Literal["dmy", "mdy"] | None, Parameter(help="How to read 01/02/2024, where no other date settles it.")
]
Weights = Annotated[str | None, Parameter(help="The column of the rows' weights, or counts.")]
WeightsAre = Annotated[
    Literal["counts", "sampling"] | None,
    Parameter(help="Whether those count rows, or are a survey's and get rescaled to a mean of 1."),
]


@Parameter(name="*", group=Group("Reading the input", sort_key=9))
@dataclass(frozen=True)
class Input:
    text_column: str | None = None
    """The column that holds the text."""
    columns: str | None = None
    """Use only these columns, as A,B."""
    ignore: str | None = None
    """Leave out these columns, as A,B."""
    encoding: str | None = None
    """The text encoding, such as utf-8 or cp1252."""
    format: Format | None = None
    """The kind of file, where its name and content do not tell."""
    separator: str | None = None
    """The character between cells, or tab."""
    header_row: int | None = None
    """The line with the column names, from 1; 0 if there is none."""
    sheet: str | None = None
    """The sheet of a workbook, or the data frame of an R workspace."""
    vocabulary: Path | None = None
    """The words of a bag-of-words file, one a line."""
    metadata: Path | None = None
    """A table with a row for each file of documents, and a column of their names."""


@Parameter(name="*", group=_TYPES)
@dataclass(frozen=True)
class Types:
    numeric: str | None = None
    """Take these columns as numbers, as A,B. Their other cells are gaps."""
    categorical: str | None = None
    """Take these columns as categories, as A,B."""
    decimal: Literal[".", ","] | None = None
    """The decimal sign, where a cell like 1,234 leaves it open."""
    missing: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    """Cells that stand for a gap, as NA,99. An empty cell does, unless it is a tick box."""
    order: Annotated[list[str] | None, Parameter(consume_multiple=False)] = None
    """A column's levels from low to high, as COLUMN=a,b,c. Repeat it for more columns."""


@Parameter(name="*", group=Group("Preparing text", sort_key=2))
@dataclass(frozen=True)
class Words:
    language: str | None = None
    """The language, for stop words and stemming. Recognised if not given."""
    stop_words: tuple[str, ...] = ()
    """More words to drop, as a,b,c or a file of them."""
    keep_words: tuple[str, ...] = ()
    """Terms and phrases that stay whole and are never dropped, as a,b,c or a file of them."""
    token_pattern: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    """A regular expression whose matches are the words."""
    min_df: int | None = None
    """Drop words found in fewer documents."""
    max_df: float | None = None
    """Drop words found in more documents: a share such as 0.5, or their number."""
    stem: bool = False
    """Count the forms of a word together."""


@Parameter(name="*", group=Group("Preparing the text", sort_key=2))
@dataclass(frozen=True)
class Text:
    language: str | None = None
    """The language, for stop words and stemming. Recognised if not given."""
    stop_words: tuple[str, ...] = ()
    """More words to drop, as a,b,c or a file of them."""
    keep_stop_words: bool = False
    """Keep the language's usual stop words."""
    keep_words: tuple[str, ...] = ()
    """Terms and phrases that stay whole and are never dropped, as a,b,c or a file of them."""
    token_pattern: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    """A regular expression whose matches are the words."""
    min_df: int | None = None
    """Drop words found in fewer documents. From 1 to 5 by the corpus's size if not given."""
    max_df: float | None = None
    """Drop words found in more documents: a share such as 0.5, or their number."""
    min_length: int | None = None
    """Drop words with fewer characters. 2 if not given, but for Chinese and Korean."""
    stem: bool = False
    """Count the forms of a word together."""
    phrases: bool = False
    """Join words that belong together, as in new_york."""
    chunk: int = 100
    """Cut long running text into passages of about this many tokens; 0 never cuts. Default 100."""
    drop_duplicates: bool = False
    """Keep only the first of identical documents."""


def keywords(*groups: Input | Types) -> dict[str, Any]:
    """Return the flags that were given as the keywords of `Dataset.read` or `Corpus.read`."""
    return {name: value for group in groups for name, value in vars(group).items() if value is not None}


def embeddings_of(embed: list[str] | None) -> str | bool | None:
    """Return --embed as the keyword `embeddings`, for which the flag alone is True."""
    if embed is None:
        return None
    return embed[0] if embed else True


def parse_sizes(text: str | None) -> list[int] | None:
    """Read "20", "10,20,40" or "2..10". None leaves the sizes to the family."""
    if text is None:
        return None
    sizes: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*(-?\d{1,9})\s*(?:\.\.\s*(\d{1,9})\s*)?", part)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not span or len(span) + len(sizes) > _MOST_SIZES:
            raise InputError(
                f"-k takes a number, or up to {_MOST_SIZES} as a list (10,20,40) or a range (2..10), not {text!r}."
            )
        sizes.update(span)
    return sorted(sizes)


def compares(sizes: list[int] | None) -> bool:
    """Say whether a fit is sure to compare several sizes, or may do so by default."""
    return sizes is None or len(sizes) > 1


def name_list(flag: str | None) -> list[str] | None:
    """Read names that are typed as A,B,C."""
    return None if flag is None else [name.strip() for name in flag.split(",")]
