# The public loan/application register of the US Home Mortgage Disclosure Act, from 2018 on:
#   HMDA=/path/to/register.csv riskreport run hmda.yaml
# It has decisions and protected groups, but no month, score or outcome.
name: hmda
title: Mortgage applications (HMDA)
currency: USD
output: ../reports

applications:
  source: ${HMDA}
  keep: {lien_status: [1]}  # first liens
  decision:
    column: action_taken
    approved: [1]
    not_taken_up: [2]
    declined: [3]
    exclude: [4, 5, 6, 7, 8]  # withdrawn, incomplete, purchased, and requests for preapproval
  amount: loan_amount
  derived:
    purpose: {of: loan_purpose, groups: {Purchase: [1], Improvement: [2], Refinance: [31, 32]}, otherwise: Other}
    programme: {of: loan_type, groups: {Conventional: [1], FHA: [2], VA: [3], USDA: [4]}}
    sex: {of: derived_sex, groups: {Female: [Female], Male: [Male], Joint: [Joint]}, otherwise: ""}
    reason:
      of: denial_reason-1
      groups: {Debt to income: [1], Employment: [2], Credit history: [3], Collateral: [4], Cash: [5], Unverifiable: [6],
               Incomplete: [7], Insurance denied: [8]}
      otherwise: Other or exempt
  decline_reason: reason
  segments: [purpose, programme, income]
  protected: [sex, derived_race, derived_ethnicity]
