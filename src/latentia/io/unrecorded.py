"""Output folders of format 1, which have no ledger. Their files are told by their names and their times.

A fit wrote its model, then its tables, and then its report. So a table that is older than the model is not
that fit's, and one that is newer than the report was changed by the user. That is no proof that the others were
not, since copying a folder resets the times: when such a file is replaced, it is kept aside.
"""

from pathlib import Path

from latentia.io.ledger import FIT, MODEL_FILE, REPORT, Entry, Ledger, digest_of

_BEFORE_THE_REPORT = {
    "lda": "topics.csv top_words.csv document_topics.csv comparison.csv trends.csv changes.csv groups.csv",
    "clusters": "rows.csv clusters.csv top_words.csv comparison.csv",
    "mixture": "rows.csv classes.csv items.csv top_words.csv comparison.csv",
    "hmm": "steps.csv runs.csv states.csv transitions.csv emissions.csv comparison.csv",
    "tree": "rows.csv rules.csv nodes.csv gains.csv importance.csv confusion.csv tree.txt tree.dot tree.svg",
    "network": "edges.csv tables.csv network.bif",
}
_AFTER_THE_REPORT = {
    "lda": "token_topics.csv mallet/*",
    "hmm": "forecast.csv posterior.svg posterior.png viterbi.svg viterbi.png",
    "network": "graph.svg",
}
_FIGURES = "figures/*.svg figures/*.png"
_CLOCK_SECONDS = 2  # the coarsest step of a file system's times, and enough to copy a folder's tables
_LAST_FILE_SECONDS = 600  # after the report
_CHANGED = "changed"  # in place of a digest


def infer_ledger(folder: Path, kind: str) -> Ledger:
    """Return what the fit of this kind of model would have recorded."""
    files = {MODEL_FILE: digest_of(folder / MODEL_FILE)}
    if not (folder / REPORT).is_file():  # the model was saved from Python, among files that may be anyone's
        return {FIT: Entry(files, verified=False)}
    model_time = (folder / MODEL_FILE).stat().st_mtime
    report_time = max((folder / REPORT).stat().st_mtime, model_time)
    for name in (REPORT, *_BEFORE_THE_REPORT.get(kind, "").split()):
        path = folder / name
        if path.is_file() and path.stat().st_mtime >= model_time - _CLOCK_SECONDS:
            is_changed = path.stat().st_mtime > report_time + _CLOCK_SECONDS
            files[name] = _CHANGED if is_changed else digest_of(path)
    for pattern in f"{_AFTER_THE_REPORT.get(kind, '')} {_FIGURES}".split():
        for path in filter(Path.is_file, folder.glob(pattern)):
            if model_time - _CLOCK_SECONDS <= path.stat().st_mtime <= report_time + _LAST_FILE_SECONDS:
                files[path.relative_to(folder).as_posix()] = digest_of(path)
    return {FIT: Entry(files, verified=False)}
