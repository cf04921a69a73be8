"""One module a report section: counts to a typed result and its findings."""
