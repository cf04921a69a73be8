"""The trend of the odds of default with the score, fitted on observed loans."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit, logit, ndtri

from riskreport.metrics.tally import Floats, Mass, Tally, midranks


@dataclass(frozen=True)
class Trend:
    design: Floats  # a row (1, x) for each score
    coefficients: Floats
    log_likelihood: float

    @property
    def log_odds(self) -> Floats:
        return self.design @ self.coefficients

    @property
    def chance(self) -> Floats:
        chance: Floats = expit(self.log_odds)
        return chance

    def leverage(self, observed: Floats, sensitivity: Floats) -> Floats:
        """How far one observed loan's residual at each score moves a figure, by moving this fit.

        `sensitivity` is the figure's derivative with respect to each score's log-odds.
        """
        information = self.design.T @ (self.design * (observed * self.chance * (1 - self.chance))[:, None])
        return self.design @ np.linalg.pinv(information) @ (self.design.T @ sensitivity)


def firth(design: Floats, bad: Mass, good: Mass, offset: Floats | float = 0.0) -> tuple[Floats, float]:
    """Logistic regression with Firth's penalty, which stays finite under separation, and its log-likelihood."""
    loans = bad + good
    scale = loans.effective_size / float(loans)
    bads, cases = bad.total * scale, loans.total * scale

    def evaluate(coefficients: Floats) -> tuple[float, float, Floats]:
        log_odds = design @ coefficients + offset
        chance = expit(log_odds)
        weight = cases * chance * (1 - chance)
        information = design.T @ (design * weight[:, None])
        inverse = np.linalg.pinv(information)
        hat = weight * ((design @ inverse) * design).sum(axis=1)
        likelihood = float(bads @ log_expit(log_odds) + (cases - bads) @ log_expit(-log_odds))
        step = inverse @ design.T @ (bads - cases * chance + hat * (0.5 - chance))
        return likelihood + np.linalg.slogdet(information)[1] / 2, likelihood, step

    coefficients = np.zeros(design.shape[1])
    penalised, likelihood, step = evaluate(coefficients)
    for _ in range(200):
        if np.abs(step).max() < 1e-9:
            break
        trial = evaluate(coefficients + step)
        if trial[0] >= penalised - 1e-9:
            coefficients = coefficients + step
            penalised, likelihood, step = trial
        else:
            step = step / 2
    return coefficients, likelihood


def natural_scale(score: Floats, pd: Floats | None, is_probability: bool) -> Floats:
    """The scale on which log-odds should be linear: logit(PD) where there is one, else the risk itself."""
    if pd is not None and not np.isnan(pd).any():
        scale: Floats = logit(np.clip(pd, 1e-6, 1 - 1e-6))
        return scale
    return np.sign(score) * logit(np.abs(score)) if is_probability else score


def fit_trends(tally: Tally, scale: Floats) -> list[Trend]:
    """The trend on `scale` or on the normal scores of the ranks, whichever fits better; both if they are close.

    Empty when the slope is not positive.
    """
    everyone = tally.everyone.total
    observed = tally.observed.total
    trends = []
    for x in (scale, ndtri(midranks(everyone) / everyone.sum())):
        centred = x - np.average(x, weights=observed)
        spread = np.sqrt(np.average(centred**2, weights=observed))
        if spread > 1e-9:
            design = np.column_stack([np.ones_like(x), centred / spread])
            trends.append(Trend(design, *firth(design, tally.bad, tally.good)))
    trends.sort(key=lambda trend: -trend.log_likelihood)
    if not trends or trends[0].coefficients[1] <= 0:
        return []
    close = trends[0].log_likelihood - 2
    return [trend for trend in trends if trend.log_likelihood >= close and trend.coefficients[1] > 0]
