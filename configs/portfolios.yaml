# Two portfolios and their one-page summary: riskreport run portfolios.yaml
title: Mortgages
output: ../reports
portfolios: [fannie_mae.yaml, freddie_mac.yaml]
