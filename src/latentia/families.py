"""The registry of model families. Nothing of a family is imported until it is used.

A family's package has three modules that others find by name:

- `storage.from_archive(archive)` rebuilds its model from a file;
- `estimator.wrap(model)` gives that model its Python face;
- `result.apply_model(model, paths, options, threads)` returns the `Result` of new data, which is read with the
  keywords in `options`.

Its commands are the `app` of the module of the same name in `cli`.
"""

import importlib
from types import ModuleType
from typing import NamedTuple


class Family(NamedTuple):
    """One family of models."""

    name: str  # of its package and of its group of commands
    kind: str  # in a model file
    applied: str  # the table that `apply` writes

    def module(self, name: str) -> ModuleType:
        """Import one of the family's modules."""
        return importlib.import_module(f"latentia.{self.name}.{name}")


FAMILIES = {
    family.name: family
    for family in (
        Family("topics", "lda", "applied_topics.csv"),
        Family("mixture", "mixture", "applied_classes.csv"),
        Family("cluster", "clusters", "applied_clusters.csv"),
        Family("tree", "tree", "applied_classes.csv"),
        Family("hmm", "hmm", "applied_states.csv"),
        Family("network", "network", "applied_cases.csv"),
    )
}
