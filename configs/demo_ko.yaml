# 가상의 대출 회사입니다. `riskreport demo --language ko`가 이 파일과 자료를 함께 만듭니다.
title: 개인 신용대출(가상 자료)
language: ko
currency: KRW

applications:
  source: 데모자료/신청_*.csv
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
  source: 데모자료/원장_*.csv
  id: loan_no
  date: {from_file_name: "원장_%Y%m"}
  column: days_past_due
  bad_at_least: 90
  also_bad: {column: state, values: [WRITTEN_OFF]}
  balance: balance
  recovered: recovered
  window_months: 12

economics: {margin: 0.09, loss_given_default: 0.7}

events: {2025-06: 중개사 신규 제휴}

labels:
  champion: 현행 평점표
  challenger: 신규 평점표
  points: 평점
  channel: 채널
  app: 앱
  web: 웹
  branch: 지점
  broker: 중개사
  product: 상품
  car: 자동차
  consolidation: 대환
  home improvement: 주택 개량
  debt_to_income: 소득 대비 부채
  card_utilisation: 카드 한도 소진율
  months_of_history: 신용 거래 개월 수
  income: 소득
  Low score: 평점 미달
  Policy rule: 심사 규칙
  WRITTEN_OFF: 상각

branding:
  confidentiality: 가상 자료입니다. 실제 회사나 신청자와 관계가 없습니다.
  sign_off: [작성, 검토]
