"""A topic study in a screenful."""

from latentia.topics.selection import recommend
from latentia.topics.study import Study
from latentia.wording import percent, shorten

_WORDS = 8
_LISTED = 4


def _comparison(study: Study) -> list[str]:
    if not (trials := study.model.trials):
        return []
    k, reason = recommend(trials)
    rows = (
        f"{trial.k:>6}  {trial.perplexity:>19,.0f}  {trial.npmi:>6.3f}{'  <- recommended' * (trial.k == k)}"
        for trial in trials
    )
    return ["topics  held-out perplexity    NPMI", *rows, reason, ""]


def _topic(study: Study, topic: int) -> str:
    name = f"{study.model.names[topic]}: " if topic in study.model.names else ""
    words = " ".join(shorten(word, 40) for word in study.top_words[topic][:_WORDS])
    flag = f"  [{study.flags[topic].kind}]" if topic in study.flags else ""
    return f"{topic:>5}  {percent(study.model.shares[topic]):>6}  {name}{words}{flag}"


def _some(study: Study, heading: str, topics: list[int]) -> str:
    if not topics:
        return ""
    more = f" and {len(topics) - _LISTED} more" if len(topics) > _LISTED else ""
    return f"{heading}: {', '.join(f'{topic} ({study.label(topic, 2)})' for topic in topics[:_LISTED])}{more}."


def summarize(study: Study) -> list[str]:
    """Return the lines that follow the corpus's description."""
    model, prevalence = study.model, study.prevalence
    moves = [_some(study, way.capitalize(), study.moved(way)) for way in ("rose", "fell", "peaked", "dipped")]
    findings = [
        *moves,
        "No topic changed over time by more than chance would explain." if prevalence.trends and not any(moves) else "",
        prevalence.describe_groups(),
        _some(study, "They differ in", prevalence.differing()),
        study.describe_common_words(),
        study.describe_stability(),
        study.convergence.text,
    ]
    table = ["topic   share  words", *(_topic(study, topic) for topic in model.by_size)]
    return ["", *_comparison(study), *table, "", *filter(None, findings)]
