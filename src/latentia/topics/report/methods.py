"""The methods paragraphs: every setting and count, in words that can go into a paper."""

from collections.abc import Iterator

from latentia.data.terms import term_name
from latentia.text.languages import language_name
from latentia.topics.analysis.comparison import NEGLIGIBLE, SCREENING_SWEEPS
from latentia.topics.analysis.cooccurrence import LEAST_CORRELATION
from latentia.topics.analysis.group_wording import TESTED_WORDS
from latentia.topics.analysis.groups import LEAST_UNITS
from latentia.topics.analysis.prevalence import Prevalence
from latentia.topics.analysis.study import Study
from latentia.topics.analysis.trends import SIGNIFICANT
from latentia.topics.model import CorpusOutline, TopicModel
from latentia.topics.sampler.chain import REVIEW_EVERY
from latentia.topics.sampler.coefficients import EFFECT_SCALE
from latentia.topics.sampler.plan import LEARN_FROM
from latentia.topics.sampler.start import count_warm_sweeps, reforms_topics
from latentia.topics.training.selection import HELD_OUT
from latentia.wording import counted


def _text(corpus: CorpusOutline, n_tokens: int) -> Iterator[str]:
    rules = corpus.rules
    if corpus.n_duplicates_dropped:
        yield f"Of the input, {counted(corpus.n_duplicates_dropped, 'exact duplicate')} were dropped."
    if rules.token_pattern:
        yield (
            f"The text was read as {language_name(rules.language)}. Its words were the matches of the regular "
            f"expression {rules.token_pattern}, put in lower case."
        )
    elif rules.from_text:
        splitting = "split into words with ICU's dictionaries" if rules.unspaced else "split into words"
        yield (
            f"The text was read as {language_name(rules.language)}, {splitting} and put in lower case, without "
            "numbers, addresses and punctuation."
        )
    else:
        yield "The documents were given as tokens or counts."
    if rules.names:
        yield "Frequent runs of single characters were joined."
    if rules.nouns:
        yield "Particles and light verbs were taken off nouns."
    removed = []
    if rules.stop_words:
        removed.append(counted(len(rules.stop_words), "stop word"))
    if rules.min_length > 1:
        has_syllables = rules.keep_syllables and rules.language in ("zh", "ja", "ko")
        removed.append("single letters" if has_syllables else f"words of fewer than {rules.min_length} characters")
    if rules.min_df > 1:
        removed.append(f"words found in fewer than {rules.min_df} documents")
    if rules.max_df is not None:
        removed.append(f"words found in more than {rules.max_df} documents")
    if removed:
        yield f"Removed were {', '.join(removed)}."
    if rules.keep_words:
        yield f"A list of {counted(len(rules.keep_words), 'term')} was kept whole, whatever these rules said."
    if rules.phrases:
        yield f"{counted(sum(map(len, rules.phrases)), 'phrase')} were joined, chosen by their NPMI."
    if rules.stem:
        yield "Words with one Snowball stem were counted together, under the most frequent form."
    yield (
        f"This gave {counted(corpus.n_documents, 'document')} with {counted(n_tokens, 'token')} of "
        f"{counted(len(rules.vocabulary), 'distinct word')}."
    )
    if corpus.n_passages > corpus.n_documents:
        yield (
            f"Documents of {2 * rules.chunk} tokens or more were cut into passages of about {rules.chunk}, making "
            f"{corpus.n_passages:,} units for the model; a document's shares pool its passages."
        )


def _range(values: list[float]) -> str:
    return f"{values[0]:.3g}" if min(values) == max(values) else f"{min(values):.3g} to {max(values):.3g}"


def _covariates(study: Study) -> Iterator[str]:
    effects, covariates = study.covariate_effects, study.design.covariates
    if effects is None or covariates is None:
        return
    terms = ", ".join(map(term_name, covariates.design.terms))
    how = "inside the chain" if effects.in_chain else "after the fit, with the topics held fixed"
    yield (
        f"Effects of {terms} come from a Dirichlet-multinomial regression of each document's prior (Mimno and McCallum "
        f"2008), whose coefficients were drawn {how}, under a normal prior with a standard deviation of "
        f"{EFFECT_SCALE:g} for a group's log α."
    )
    for covariate in covariates.design.covariates:
        if covariate.knots:
            yield f"The curve of {covariate.name!r} is a natural cubic spline with {len(covariate.knots)} knots."
    yield (
        f"The sampled shares of {counted(int(covariates.used.sum()), 'document')} were regressed on the same terms. "
        f"Standard errors are clustered by {study.design.unit_name} (Bell and McCaffrey 2002), corrected for the "
        "reliability of each topic's shares, and no smaller than the coefficients' draws imply. The false discovery "
        f"rate over terms and topics was held at {SIGNIFICANT:.0%} (Benjamini–Hochberg)."
    )


def _model(model: TopicModel) -> Iterator[str]:
    plan = model.plan
    samples = model.estimates.sample_sweeps
    alpha, beta = model.first_priors
    grid = "the exact serial chain" if plan.n_blocks == 1 else f"a {plan.n_blocks} × {plan.n_blocks} grid of blocks"
    kernel = "sparse" if plan.sparse else "dense"
    start = f"α = {_range(alpha)} per topic and β = {beta:.3g}"
    n_fitted = sum(map(len, model.merged_from)) or model.n_topics
    yield (
        f"Latent Dirichlet allocation with {counted(n_fitted, 'topic')} was fitted by collapsed Gibbs sampling "
        f"for {counted(model.sweeps, 'sweep')} (seed {plan.seed}, {grid}, the {kernel} kernel)."
    )
    if plan.warm_start:
        ends = ["α = {:.3g}, β = {:.3g}".format(*pair) for pair in (plan.warm_priors, plan.last_warm_priors) if pair]
        ending = ", and small again at the end" if reforms_topics(plan) else ""
        priors = f" ({', growing to '.join(ends)}{ending})" if ends else ""
        sweeps = count_warm_sweeps(plan)
        yield f"It started from {sweeps} sweeps with extra topics{priors}, of which the most similar were merged."
    if model.guide:
        from latentia.topics.training.guiding import describe_guiding  # which brings k-means

        yield describe_guiding(model.guide)
        yield f"β {'was learned, ending at' if plan.learn_priors else 'was fixed at'} {model.estimates.beta:.3g}."
    elif plan.design:
        terms = ", ".join(map(term_name, plan.design.terms))
        yield (
            f"The priors started at {start}. Each document's α was then regressed on {terms}, with coefficients drawn "
            f"every {REVIEW_EVERY} sweeps from sweep {plan.learn_alpha_from}. β ended at {model.estimates.beta:.3g}."
        )
    elif plan.learn_priors:
        yield (
            f"The priors started at {start} and were updated by Minka's fixed-point iteration every {REVIEW_EVERY} "
            f"sweeps, α from sweep {plan.learn_alpha_from} and β from sweep {LEARN_FROM}, ending at "
            f"α = {_range(model.estimates.alpha.tolist())} and β = {model.estimates.beta:.3g}."
        )
    else:
        yield f"The priors were fixed at {start}."
    if model.estimates.seed_words:
        seeds = "; ".join(f"topic {topic}: {', '.join(words)}" for topic, words in model.estimates.seed_words.items())
        yield f"Seed words had their β raised by their frequency ({seeds})."
    yield (
        f"Estimates and 95% credible intervals come from {counted(len(samples), 'sample')} between sweeps "
        f"{samples[0]:,} and {samples[-1]:,}. The last state has log p(w, z) = {model.log_likelihood:,.1f}."
    )
    if model.trials:
        yield (
            f"The number of topics was chosen among {', '.join(str(trial.k) for trial in model.trials)} by "
            f"document-completion perplexity on a held-out {HELD_OUT:.0%} of the documents, as the smallest within "
            f"{NEGLIGIBLE:.0%} or one standard error of the best; the model was then fitted to all documents."
        )
    if dropped := [str(trial.k) for trial in model.trials if trial.dropped]:
        yield f"Trials that were far behind after {SCREENING_SWEEPS} sweeps were stopped there ({', '.join(dropped)})."
    if model.beats_noise is not None:
        yield (
            f"The commonest words were {'more' if model.beats_noise else 'no more'} correlated over passages than "
            "after the tokens were shuffled (a sequential Monte Carlo test at the 1% level)."
        )
    if model.other_chains:
        yield (
            f"Topics were matched one to one with those of {counted(len(model.other_chains), 'further chain')}, by "
            "the Hungarian method on Bhattacharyya coefficients."
        )
    if merges := [f"{'+'.join(map(str, parts))}" for parts in model.merged_from if parts[1:]]:
        yield (
            f"Of the fitted topics, {' and '.join(merges)} were merged by adding their counts and their α, which "
            f"left {model.n_topics:,}. The priors above are those sums."
        )


def _relations(study: Study) -> Iterator[str]:
    unit = study.design.unit_name
    if study.wording:
        yield (
            f"Within each topic, the shares of its {TESTED_WORDS} commonest words in the chain's last state were "
            f"compared between each group and the others{', allowing for time,' if study.design.times else ''} by a "
            f"one-sided score test with errors clustered by {unit}, at a false discovery rate of {SIGNIFICANT:.0%}."
        )
    if study.model.n_topics > 2:
        yield "The tree of topics is by average linkage on Bhattacharyya coefficients."
        if study.model.has_chain:
            yield (
                f"Two topics were said to occur together if their shares of the documents had a correlation of at "
                f"least {LEAST_CORRELATION}, with errors clustered by {unit} and a false discovery rate of "
                f"{SIGNIFICANT:.0%}."
            )


def _prevalence(prevalence: Prevalence) -> list[str]:
    times, groups, by = prevalence.design.times, prevalence.design.groups, prevalence.design.by
    trends = prevalence.trends
    unit = prevalence.design.unit_name
    sentences = []
    asked = [repr(by.design.covariates[0].name)] if by else []
    if times:
        asked.append(repr(times.column))
    if asked:
        sentences.append(
            f"With the topics held fixed, shares were sampled again under a prior regressed on {' and '.join(asked)} "
            "(Dirichlet-multinomial regression), and their residuals were corrected for each topic's reliability."
        )
    if times and trends:
        width = f"{trends.bandwidth:.3g}"
        if times.are_dates:
            width = f"{width} years" if trends.bandwidth > 1 else f"{trends.bandwidth * 365.25:.3g} days"
        smoothing = f"in a Gaussian window (standard deviation {width})" if trends.bandwidth else "at each time"
        sentences.append(
            f"Trends are means of documents' shares over {times.column!r}, {smoothing}, with 95% intervals from "
            f"standard errors clustered by {unit}. The earliest, middle and latest thirds of the documents were "
            "compared pairwise by t-tests on such errors, as were each curve's highest and lowest point, with "
            "Bonferroni's correction."
        )
    if groups:
        adjusted = "after a piecewise-linear trend in time was removed, " if times else ""
        sentences.append(
            f"Groups of {groups.column!r} with at least {LEAST_UNITS} observations, one per {unit}, were compared "
            f"{adjusted}by the more cautious of a cluster-robust score test and, where no {unit} is in two groups, "
            "a permutation test."
        )
    if sentences:
        sentences.append(f"The false discovery rate over topics was held at {SIGNIFICANT:.0%} (Benjamini–Hochberg).")
    return sentences


def describe(study: Study) -> list[str]:
    """Return the paragraphs."""
    paragraphs = (
        _text(study.model.outline, study.model.estimates.n_tokens),
        _model(study.model),
        _covariates(study),
        _prevalence(study.prevalence),
        _relations(study),
    )
    return list(filter(None, map(" ".join, paragraphs)))
