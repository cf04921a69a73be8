# The table m_loan of Apache Fineract (Mifos), a core-banking system, exported as CSV:
#   FINERACT=/path/to/m_loan.csv riskreport run fineract.yaml
# One status gives both the decision and the outcome, as of the day of the export.
name: fineract
title: Individual loans (Fineract)
output: ../reports

applications:
  source: ${FINERACT}
  id: account_no
  date: submittedon_date
  keep: {loan_type_enum: [1]}  # individual loans; with several currencies, keep one currency_code too
  derived:
    outcome: {of: loan_status_id, groups: {Written off: [601], Paying or paid: [300, 303, 304, 600, 700]}, otherwise: Unknown}
  decision:
    column: loan_status_id
    approved: [300, 303, 304, 600, 601, 602, 700]
    not_taken_up: [200]
    declined: [500]
    exclude: [100, 400]  # pending, and withdrawn
  amount: principal_amount
  segments: [product_id, number_of_repayments]

outcome:
  column: outcome
  bad: [Written off]
  good: [Paying or paid]
  exclude: [Unknown]  # rescheduled, or never a loan
  window_months: 12
  as_of: today
