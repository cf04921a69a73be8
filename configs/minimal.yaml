# One file, one row an application. Change the column names and labels to yours.
applications:
  source: applications.csv
  date: applied_on
  decision: {column: decision, approved: [approved], declined: [declined]}
models:
  champion: {score: score, higher_is: safer, cutoff: 620}
outcome: {column: bad, bad: [1], good: [0], window_months: 12, within_window: true}
