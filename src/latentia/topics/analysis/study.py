"""A model with everything that is said about it. The terminal, the tables and the page all read this."""

import dataclasses
import functools

import numpy as np
import pandas as pd

from latentia.core.arrays import IntArray
from latentia.core.parameters import parameter
from latentia.data.terms import columns_of
from latentia.inference.comparison import Comparison
from latentia.text.grouping import Grouping
from latentia.topics.analysis import diagnostics, noise, rankings
from latentia.topics.analysis.coherence import WordPairs
from latentia.topics.analysis.comparison import recommend
from latentia.topics.analysis.cooccurrence import Cooccurrence, find_cooccurrence
from latentia.topics.analysis.design import MOST_GROUPS, Design, read_design
from latentia.topics.analysis.diagnostics import Flag, Verdict
from latentia.topics.analysis.effects import EffectEstimator, Effects
from latentia.topics.analysis.group_wording import GroupWording, compare_wording
from latentia.topics.analysis.likeness import Join, grow_tree
from latentia.topics.analysis.prevalence import Prevalence
from latentia.topics.analysis.shares import RegressedShares
from latentia.topics.analysis.stability import Stability, judge_stability
from latentia.topics.columns import require_columns
from latentia.topics.covariates import features_of
from latentia.topics.model import MissingChain, Questions, TopicModel
from latentia.wording import counted, listed

MOST_RELATED = 200  # the largest topics, whose pairs are looked at


@dataclasses.dataclass(frozen=True, eq=False)
class Study:
    """Each finding is worked out once, when it is first asked for."""

    model: TopicModel
    design: Design
    threads: int = 1

    @classmethod
    def of(cls, model: TopicModel, questions: Questions, threads: int = 1) -> "Study":
        """Put questions to a model. Without its chain it takes none, and only its words are studied."""
        require_columns(model, questions)
        corpus = model.corpus if model.has_chain else model.outline.empty()
        return cls(model, read_design(corpus, questions, model.plan.design), threads)

    @property
    def comparison(self) -> Comparison | None:
        """How each number of topics did, if several were tried."""
        return recommend(self.model.trials, self.model.beats_noise) if self.model.trials else None

    @functools.cached_property
    def has_topics(self) -> bool | None:
        """Whether the corpus's words go together more than shuffled ones, if that is known."""
        return noise.has_topics(self.model)

    def describe_noise(self) -> str:
        """Say so if there seem to be no topics."""
        return noise.NO_TOPICS if self.has_topics is False else ""

    @functools.cached_property
    def stability(self) -> Stability | None:
        """What further chains say of each topic, if any were run."""
        return judge_stability(self.model, self.has_topics) if self.model.other_chains else None

    @functools.cached_property
    def top_ids(self) -> IntArray:
        """Each topic's 20 most probable words."""
        return rankings.top_words(self.model.estimates, 20)

    @functools.cached_property
    def top_words(self) -> list[list[str]]:
        """The same, spelled out."""
        return rankings.spell(self.model.estimates, self.top_ids)

    @functools.cached_property
    def frex_words(self) -> list[list[str]]:
        """Each topic's words that are both frequent and exclusive."""
        return rankings.spell(self.model.estimates, rankings.top_words(self.model.estimates, rankings.TOP, "frex"))

    @functools.cached_property
    def flags(self) -> dict[int, Flag]:
        """The topics that are not to be read as themes."""
        if not self.model.has_chain:
            return {}
        return diagnostics.flag_topics(self.model, self.top_ids[:, : rankings.TOP], self._word_pairs, self.design.units)

    @property
    def flagged(self) -> dict[str, list[int]]:
        """The topics under each kind of flag, largest first."""
        kinds: dict[str, list[int]] = {}
        for topic in filter(self.flags.__contains__, self.model.estimates.by_size):
            kinds.setdefault(self.flags[topic].kind, []).append(topic)
        return kinds

    @functools.cached_property
    def prevalence(self) -> Prevalence:
        """Trends and differences between groups."""
        return Prevalence.of(self.model, self.design, self.threads)

    @functools.cached_property
    def covariate_effects(self) -> Effects | None:
        """From the chain, if the model was fitted with these covariates, and otherwise with its topics held fixed."""
        model, covariates, fitted = self.model, self.design.covariates, self.model.plan.design
        if covariates is None:
            return None
        in_chain = fitted is not None and fitted.names == covariates.design.names
        if in_chain:
            shares = RegressedShares.of_chain(model, covariates.used)
        else:
            features = features_of(covariates.design, covariates.values, model.corpus)
            shares = RegressedShares.with_fixed_topics(model, covariates.used, features, self.threads)
        return EffectEstimator(covariates, shares, self.design.unit_codes).effects(in_chain)

    def effects(self, with_groups: bool = True) -> list[Effects]:
        """Return the effects of the covariates, and those of `by` unless it is one of them."""
        covariates, by = self.design.covariates, self.design.by
        found = [self.covariate_effects]
        is_covariate = by and covariates and by.design.covariates[0].name in columns_of(covariates.design.terms)
        if not is_covariate and (with_groups or not self.design.groups):
            found.append(self.prevalence.effects)
        return list(filter(None, found))

    def effect_table(self) -> pd.DataFrame | None:
        """Return a row for each topic and term."""
        tables = [effects.table() for effects in self.effects()]
        return pd.concat(tables).sort_values("topic", kind="stable", ignore_index=True) if tables else None

    def curve_table(self) -> pd.DataFrame | None:
        """Return a row for each number, topic, group and point."""
        tables = [curves.table() for effects in self.effects() for curves in effects.curves]
        return pd.concat(tables, ignore_index=True) if tables else None

    def _groupings(self) -> list[Grouping]:
        """Return the column of groups, and each covariate that has a few levels or two values."""
        found = {self.design.groups.column: self.design.groups} if self.design.groups else {}
        if covariates := self.design.covariates:
            for covariate, values in zip(covariates.design.covariates, covariates.values.T, strict=True):
                distinct = np.unique(values[np.isfinite(values)])
                levels = covariate.variable.levels
                if 2 <= len(distinct) <= (MOST_GROUPS if levels else 2) and not covariate.are_dates:
                    names = [str(levels[int(value)]) if levels else f"{value:g}" for value in distinct]
                    codes = np.where(np.isfinite(values), np.searchsorted(distinct, values), -1)
                    found.setdefault(covariate.name, Grouping(covariate.name, codes, names))
        return list(found.values())

    @functools.cached_property
    def wording(self) -> list[GroupWording]:
        """The words that groups favour within each topic, for each column of groups."""
        units, times = self.design.unit_codes, self.design.times.values if self.design.times else None
        return [compare_wording(self.model, groups, units, times) for groups in self._groupings()]

    def wording_table(self) -> pd.DataFrame | None:
        """Return the same, a row for each topic, group and word."""
        return pd.concat([found.table for found in self.wording], ignore_index=True) if self.wording else None

    @functools.cached_property
    def tree(self) -> list[Join]:
        """The largest topics, joined by the likeness of their words."""
        return grow_tree(self.model.estimates.phi, self.model.estimates.by_size[:MOST_RELATED])

    @functools.cached_property
    def cooccurrence(self) -> Cooccurrence:
        """Which of the largest topics are found in the same documents."""
        units = self.design.unit_codes if self.design.units else None
        return find_cooccurrence(self.model, self.model.estimates.by_size[:MOST_RELATED], units)

    def describe_cooccurrence(self) -> str:
        """Say how many pairs of topics occur together."""
        found = self.cooccurrence
        if found.n_together:
            return (
                f"Of {counted(len(found.pairs), 'pair')} of topics, {found.n_together:,} "
                f"{'occurs' if found.n_together == 1 else 'occur'} together more often than chance would explain."
            )
        if not found.is_testable:
            return f"There are too few {self.design.units_named} to tell which topics occur together."
        return "No two topics clearly occur together."

    @functools.cached_property
    def convergence(self) -> Verdict:
        """What the trace says."""
        return diagnostics.convergence(self.model)

    def label(self, topic: int) -> str:
        """Return a topic's name, or else its first words. Every sentence, table and figure calls it by this."""
        return self.model.names.get(topic) or self.word_label(topic)

    def word_label(self, topic: int) -> str:
        """Return a topic's most probable words, with which its list of words and its chart begin too."""
        return rankings.word_label(self.top_words[topic])

    def moved(self, verdict: str) -> list[int]:
        """Return the topics with this verdict on their trend: themes first, and those that moved most."""
        return sorted(self.prevalence.moved(verdict), key=self.flags.__contains__)

    def describe_common_words(self) -> str:
        """Point out words that head so many topics that they tell none of them apart."""
        words, counts = np.unique([words[: rankings.TOP] for words in self.top_words], return_counts=True)
        common = [str(words[at]) for at in np.argsort(-counts) if counts[at] >= max(5, self.model.n_topics / 3)][:5]
        if not common or len(self.model.estimates.vocabulary) < 20 * rankings.TOP:
            return ""
        advice = f"To drop {'them' if common[1:] else 'it'}, add {parameter('extra_stop_words', common)}"
        return f"A third of the topics or more have {listed(common)} among their top words. {advice}"

    @functools.cached_property
    def _word_pairs(self) -> WordPairs:
        return WordPairs.of(self.top_ids[:, : rankings.TOP], self.model.corpus.passage_tokens)

    @functools.cached_property
    def topics(self) -> pd.DataFrame:
        """A row for each topic. Coherence and flags need the chain."""
        model = self.model
        numbers = range(model.n_topics)
        low, high = model.estimates.share_interval()
        table = pd.DataFrame(
            {
                "topic": numbers,
                "name": [model.names.get(topic, "") for topic in numbers],
                "words": [" ".join(words[: rankings.TOP]) for words in self.top_words],
                "share": model.estimates.shares,
                "share_low": low,
                "share_high": high,
                "alpha": model.estimates.alpha,
            }
        )
        if model.has_chain:
            table = table.assign(npmi=self._word_pairs.coherence("npmi"), umass=self._word_pairs.coherence("umass"))
        table["exclusivity"] = rankings.exclusivity(model.estimates)
        if model.has_chain:
            table["flag"] = [self.flags[topic].kind if topic in self.flags else "" for topic in numbers]
        if self.stability:
            table = table.assign(stability=self.stability.overlaps, stability_verdict=self.stability.verdicts)
        return table

    @property
    def notes(self) -> list[str]:
        """What was read, assumed and left out."""
        return self.model.corpus.describe() + self.design.notes if self.model.has_chain else []

    def warnings(self) -> list[str]:
        """Say what is left out for want of the chain."""
        if isinstance(self.model.chain, MissingChain):
            return [f"Coherence, flags and the documents' shares are left out, as {self.model.chain.describe()}"]
        return []

    def describe_stability(self) -> str:
        """Say how many topics the other chains found too."""
        return self.stability.describe() if self.stability else ""
