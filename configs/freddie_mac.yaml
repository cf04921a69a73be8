# Freddie Mac's single-family loan-level files, an origination file and a monthly one for each quarter:
#   FREDDIE_MAC=/path/to/folder riskreport run freddie_mac.yaml
# They have no origination date, so months on book count from the first payment.
name: freddie-mac
title: Freddie Mac single-family loans
currency: USD
output: ../reports

applications:
  source:
    path: ${FREDDIE_MAC}/historical_data_????Q?.txt
    delimiter: "|"
    date_format: "%Y%m"
    positions: {credit_score: 1, first_payment: 2, occupancy: 8, dti: 10, original_upb: 11, ltv: 12, rate: 13, channel: 14,
                loan_id: 20, purpose: 21}
  id: loan_id
  date: first_payment
  amount: original_upb
  derived:
    ltv_band: {of: ltv, edges: [61, 81, 91]}
  segments: [channel, purpose, occupancy, ltv_band]
  features: [dti, rate]
  missing: {dti: [999], ltv: [999]}

models:
  fico: {score: credit_score, higher_is: safer, missing: [9999], scale: [300, 850]}

outcome:
  source:
    path: ${FREDDIE_MAC}/historical_data_time_*.txt
    delimiter: "|"
    date_format: "%Y%m"
    positions: {loan_id: 1, period: 2, upb: 3, months_late: 4, zero_balance_code: 9}
  id: loan_id
  date: period
  column: months_late
  unit: months
  bad_at_least: 3
  exclude: [RA, XX]  # a home is repossessed only after its loan has gone bad
  also_bad: {column: zero_balance_code, values: ["02", "03", "09", "15"]}  # third-party, short, REO and note sales
  closed: {column: zero_balance_code, values: ["01", "16", "96"]}          # prepaid, securitised again or repurchased
  balance: upb
  window_months: 24

thresholds: {freshness: 0}  # a quarter's originations get no new loans
