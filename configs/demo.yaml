# The simulated lender. `riskreport demo` writes this file and its data side by side.
title: Personal loans (simulated)
currency: USD

applications:
  source: demo-data/decisions_*.csv
  id: application_id
  date: applied_on
  decision: {column: decision, approved: [FUNDED], not_taken_up: [EXPIRED], declined: [DECLINED], exclude: [WITHDRAWN]}
  amount: amount
  approval_probability: test_chance
  decline_reason: decline_reason
  segments: [channel, product]
  features: [debt_to_income, card_utilisation, months_of_history, income]

models:
  champion:
    score: points
    higher_is: safer
    pd: pd
    missing: [9999]
    cutoff: {2024-01: 580, 2025-04: 600, 2026-07: 620}
    candidate_cutoffs: [640]
  challenger: {score: challenger_pd, higher_is: riskier}

outcome:
  source: demo-data/book_*.csv
  id: loan_no
  date: {from_file_name: "book_%Y%m"}
  column: days_past_due
  bad_at_least: 90
  also_bad: {column: state, values: [WRITTEN_OFF]}
  balance: balance
  recovered: recovered
  window_months: 12

economics: {margin: 0.09, loss_given_default: 0.7}

events: {2025-06: New broker panel}

labels:
  debt_to_income: Debt to income
  card_utilisation: Card utilisation
  months_of_history: Months of credit history
  income: Income

branding:
  confidentiality: Simulated data. No real lender or applicant is described.
  sign_off: [Prepared by, Reviewed by]
