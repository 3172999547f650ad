"""Topic models: latent Dirichlet allocation by collapsed Gibbs sampling."""

from typing import TYPE_CHECKING

from latentia.core.lazy import lazy_exports

__all__ = ["LDA", "lda_cond_T", "lda_counts", "lda_gibbs"]

if TYPE_CHECKING:
    from latentia.topics.estimator import LDA
    from latentia.topics.textbook import lda_cond_T, lda_counts, lda_gibbs
else:
    __getattr__, __dir__ = lazy_exports(
        __name__, LDA="estimator", lda_cond_T="textbook", lda_counts="textbook", lda_gibbs="textbook"
    )
