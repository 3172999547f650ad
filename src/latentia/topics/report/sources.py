"""How the page names a document: by its id, unless that is personal, and by the columns that the study asks about."""

from latentia.core.arrays import IntArray
from latentia.data.identity import looks_personal
from latentia.io.tidy import cell_text
from latentia.text.prepared import Prepared
from latentia.topics.analysis.study import Study
from latentia.wording import shorten

_LONGEST_ID, _LONGEST_CELL = 200, 90


def public_ids(corpus: Prepared, documents: IntArray) -> list[str]:
    """Return the documents' ids, with nothing in place of a name or an address."""
    ids = map(cell_text, corpus.ids.iloc[documents].tolist())
    return ["" if looks_personal(text.strip()) else shorten(text, _LONGEST_ID) for text in ids]


def source_cells(study: Study, documents: IntArray) -> dict[str, list[str]]:
    """Return the documents' units, groups, times and covariates, by column."""
    metadata, design = study.model.corpus.metadata, study.design
    names = [each.column for each in (design.units, design.groups, design.times) if each]
    names += [each.name for found in (design.by, design.covariates) if found for each in found.design.covariates]
    return {
        name: [shorten(cell_text(cell), _LONGEST_CELL) for cell in metadata[name].iloc[documents].tolist()]
        for name in dict.fromkeys(names)
        if name in metadata and name != study.model.corpus.ids.name
    }


def sources(study: Study, documents: IntArray) -> list[str]:
    """Return a line for each document, to stand under a quotation."""
    ids = zip(public_ids(study.model.corpus, documents), documents.tolist(), strict=True)
    places = [f"id {own}" if own else f"document {document + 1:,}" for own, document in ids]
    return [" · ".join(filter(None, row)) for row in zip(*source_cells(study, documents).values(), places, strict=True)]
