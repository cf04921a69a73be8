"""One group's rate over another's, as it stands and at equal score."""

import math

import numpy as np

from riskreport.metrics.rates import Z95, Estimate, Rate
from riskreport.metrics.tally import Floats, Mass


def rate_ratio(own: Rate, reference: Rate) -> tuple[Estimate, float]:
    """With Katz's 95% interval, and the standard error of its log. Half a case keeps a rate of 0 from being certain."""
    if not reference.value:
        return Estimate(), math.inf
    shifted = [((rate.value * rate.size + 0.5) / (rate.size + 0.5), rate.size) for rate in (own, reference)]
    error = math.sqrt(sum((1 - value) / (value * size) for value, size in shifted))
    value = own.value / reference.value
    high = (value or shifted[0][0] / reference.value) * math.exp(Z95 * error)
    return Estimate(value, value * math.exp(-Z95 * error), high), error


def standardised_ratio(yes: Mass, cases: Mass, reference_yes: Mass, reference_cases: Mass) -> Estimate:
    """Events over those expected at the reference's rate in each stratum, in the strata that the reference has."""
    shared = (cases.total > 0) & (reference_cases.total > 0)
    yes, cases, reference_yes, reference_cases = (one[shared] for one in (yes, cases, reference_yes, reference_cases))
    observed = float(yes)
    expected = float(cases.total @ (reference_yes.total / reference_cases.total))
    if not expected:
        return Estimate()

    def variance_of_rates(events: Mass, among: Mass) -> Floats:
        rate = np.clip(events.total / among.total, 0, 1)
        return rate * (1 - rate) * among.squares / among.total**2

    value = observed / expected
    of_observed = cases.total**2 @ variance_of_rates(yes, cases)
    of_expected = cases.total**2 @ variance_of_rates(reference_yes, reference_cases)
    half = Z95 * math.sqrt(of_observed + value**2 * of_expected) / expected
    return Estimate(value, max(value - half, 0), value + half)
