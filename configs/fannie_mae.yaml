# Fannie Mae's single-family loan performance files, one row a loan and month:
#   FANNIE_MAE='/path/to/*.csv' riskreport run fannie_mae.yaml
# They are a tape alone, so each loan's earliest row is its application.
name: fannie-mae
title: Fannie Mae single-family loans
currency: USD
output: ../reports

applications:
  date: origination_date
  amount: original_upb
  segments: [channel, purpose, occupancy, ltv]
  features: [dti, rate]

models:
  fico: {score: credit_score, higher_is: safer, scale: [300, 850]}

outcome:
  source:
    path: ${FANNIE_MAE}
    delimiter: "|"
    date_format: "%m%Y"
    positions: {loan_id: 2, period: 3, channel: 4, rate: 8, original_upb: 10, upb: 12, origination_date: 14, ltv: 20, dti: 23,
                credit_score: 24, purpose: 27, occupancy: 30, months_late: 40, zero_balance_code: 44}
  id: loan_id
  date: period
  column: months_late
  unit: months
  bad_at_least: 3
  exclude: [XX]
  also_bad: {column: zero_balance_code, values: ["02", "03", "09", "15"]}  # third-party, short, REO and note sales
  closed: {column: zero_balance_code, values: ["01", "06", "16", "96"]}    # prepaid, repurchased or removed
  balance: upb
  window_months: 24

thresholds: {freshness: 0}  # a quarter's acquisitions get no new loans
