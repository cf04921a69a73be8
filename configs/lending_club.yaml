# Lending Club's public loan files: LENDING_CLUB=/path/to/loans.csv riskreport run lending_club.yaml
# They hold booked loans only, so there is no approval rate, and selection bias cannot be assessed.
name: lending-club
title: Lending Club loans
currency: USD
output: ../reports

applications:
  source: ${LENDING_CLUB}
  date: issue_d
  amount: loan_amnt
  segments: [term, purpose, home_ownership]
  features: [dti, revol_util, int_rate]

models:
  sub_grade:
    score: sub_grade
    order: [A1, A2, A3, A4, A5, B1, B2, B3, B4, B5, C1, C2, C3, C4, C5, D1, D2, D3, D4, D5,
            E1, E2, E3, E4, E5, F1, F2, F3, F4, F5, G1, G2, G3, G4, G5]

outcome:
  column: loan_status
  bad: [Charged Off, "Does not meet the credit policy. Status:Charged Off"]
  good: [Fully Paid, "Does not meet the credit policy. Status:Fully Paid"]
  exclude: [Current, Issued, In Grace Period, Late (16-30 days), Late (31-120 days), Default]  # still open: unknown
  window_months: 0
