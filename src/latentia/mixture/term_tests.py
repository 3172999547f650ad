"""Likelihood-ratio tests for the covariates that Wald's test cannot judge.

Where a level rules a class out, its odds ratio has no finite estimate and no standard error. The strongest covariates
are often such, as is any category with a very rare level. The likelihood stays finite, so the term is tested by what
a refit without it loses. The refit starts from the same classes.
"""

import numpy as np

from latentia.data.design import Design
from latentia.inference.em import Limits
from latentia.mixture.fitting import MixtureFit, carry_on
from latentia.mixture.problem import MixtureProblem
from latentia.mixture.standard_errors import StandardErrors
from latentia.mixture.wald import ChiSquaredTest

_LIMITS = Limits(1000, 1e-8)


def _without(problem: MixtureProblem, design: Design, columns: slice) -> MixtureProblem:
    """Return the problem that lacks these raw columns, with the others whitened again."""
    sample = problem.sample
    assert sample.covariates is not None
    basis = np.linalg.qr(np.delete(np.linalg.inv(design.whitening), columns, axis=1))[0]
    basis[:, 0] = np.abs(basis[:, 0])  # the intercept stays 1
    covariates = np.einsum("rc,cw->rw", sample.covariates, basis) if basis.shape[1] > 1 else None
    return MixtureProblem(problem.joint, sample._replace(covariates=covariates), problem.alpha, False, problem.threads)


def with_ratio_tests(
    errors: StandardErrors, problem: MixtureProblem, found: MixtureFit, design: Design
) -> StandardErrors:
    """Return the errors with a likelihood-ratio test for each term that has no test."""
    k = len(found.parameters.weights)
    tests = list(errors.terms)
    for at, columns in enumerate(design.columns_of_terms):
        if tests[at] is None:
            smaller = _without(problem, design, columns)
            start = smaller.start_from(found.statistics[: problem.joint.n_statistics])
            refit = smaller.parameters(carry_on(smaller, start, _LIMITS)[0])
            loss = max(found.log_likelihood - smaller.log_likelihood(refit), 0.0)
            tests[at] = ChiSquaredTest(2 * loss, (k - 1) * (columns.stop - columns.start))
    return errors._replace(terms=tuple(tests))
