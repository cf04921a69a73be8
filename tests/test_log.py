"""Could an auditor follow each finding from report to report?"""

import pytest
from helpers import alerts, config, figures, finding, pdf_pages, portfolio, squeezed, status

import riskreport
from riskreport.errors import ConfigError

DATA = portfolio(24_000, seed=1)
LIMIT = {"max_delinquency_rate": {"amber": 0.01, "red": 0.02}}
ENTRY = {"finding": "delinquency_limit", "status": "red", "owner": "Retail <risk>", "until": "2024-12", "note": "Known"}


def report(period, data=DATA, formats="json", applications=None, **top):
    return riskreport.run(config(data, top=top, **(applications or {})), period=period, formats=formats)


def test_an_accepted_alert_stays_on_page_one_and_outside_the_status():
    made = report("2024-12", formats="pdf", thresholds=LIMIT, accepted=[ENTRY])
    accepted = finding(made.results, "delinquency_limit")
    assert (made.status, accepted["status"]) == ("green", "red")
    assert accepted["accepted"] == {"owner": "Retail <risk>", "until": "2024-12", "note": "Known"}
    assert (
        squeezed("Delinquency limit. Accepted by Retail <risk> until Dec 2024: Known")
        in pdf_pages(made.paths["pdf"])[0]
    )


@pytest.mark.parametrize(
    ("change", "said"), [({"until": "2024-11"}, "ended with Nov 2024"), ({"status": "amber"}, "now worse")]
)
def test_an_acceptance_ends_when_it_expires_or_the_alert_gets_worse(change, said):
    results = figures(config(DATA, top={"thresholds": LIMIT, "accepted": [ENTRY | change]}))
    assert (results["status"], finding(results, "delinquency_limit")["accepted"]) == ("red", None)
    assert said in finding(results, "delinquency_limit")["message"]


def test_settings_that_match_nothing_are_reported():
    limits = {"segments": {"channel": {"wbe": LIMIT}}}
    top = {"accepted": [ENTRY | {"finding": "segment_delinquency:channel=wbe"}, ENTRY | {"finding": "approval_rate"}]}
    settings = config(DATA, segments=["channel"], top=top | {"thresholds": limits})
    settings["outcome"] = settings["outcome"] | {"also_bad": {"column": "channel", "values": ["sold"]}}
    results = figures(settings)
    assert set(alerts(results)) == {
        "unmatched_limit:channel=wbe",
        "unmatched_acceptance:segment_delinquency:channel=wbe",
    }
    assert status(results, "unmatched_label:outcome.also_bad") == "unassessed"
    with pytest.raises(ConfigError, match="Did you mean 'channel'"):
        figures(config(DATA, segments=["channel"], top={"thresholds": {"segments": {"chanel": {"web": LIMIT}}}}))
    with pytest.raises(ConfigError, match="Did you mean 'min_auroc'"):
        figures(
            config(DATA, segments=["channel"], top={"thresholds": {"segments": {"channel": {"web": {"min_auc": 1}}}}})
        )


def test_a_limit_on_one_value_of_a_segment():
    limits = LIMIT | {"min_approval_rate": {"amber": 0.3}, "min_auroc": {"amber": 0.9}}
    results = figures(
        config(DATA, segments=["channel"], top={"thresholds": {"segments": {"Channel": {"WEB": limits}}}})
    )
    found = [finding(results, f"segment_{name}_limit:channel=web") for name in ("delinquency", "approval", "auroc")]
    assert [one["status"] for one in found] == ["red", "green", "amber"]
    assert found[0]["values"]["value"] == pytest.approx(DATA.bad[DATA.channel == "web"].mean())


def test_an_alert_is_new_then_worse_then_better_then_resolved():
    cuts = DATA.date.str[:7].map({"2024-09": 0.3, "2024-10": 0.6, "2024-11": 0.3})
    data = DATA.assign(decision=DATA.decision.mask(DATA.dti < cuts, "no"))
    limit = {"min_approval_rate": {"amber": 0.55, "red": 0.35}}
    reports = [report(f"2024-{month:02}", data, thresholds=limit).results for month in range(8, 13)]
    assert [finding(one, "approval_limit")["trend"] for one in reports] == [None, "new", "worse", "better", "resolved"]
    assert "approval_limit" in [one["id"] for one in reports[-1]["resolved"]] and reports[-1]["config_changes"] == []


@pytest.mark.parametrize(
    ("applications", "top", "reason"),
    [
        ({"segments": []}, {}, "not_checked"),
        ({}, {"thresholds": {"min_segment": 5000}}, "unassessed"),
        ({}, {"thresholds": {"delinquency_ratio": {"amber": 8, "red": 9}}}, "limits_changed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_alert_that_was_not_tested_again_has_lapsed(applications, top, reason):
    is_hit = (DATA.channel == "web") & (DATA.date > "2024-08") & (DATA.dti < 0.15) & DATA.bad.notna()
    data = DATA.assign(bad=DATA.bad.mask(is_hit, 1))
    key = "segment_delinquency:channel=web"
    assert key in alerts(report("2024-11", data, applications={"segments": ["channel"]}).results)
    top = top | ({"cohorts": 1, "baseline": {"from": "2024-10", "to": "2024-11"}} if reason == "unassessed" else {})
    data = DATA if reason == "unassessed" else data
    later = report("2024-12", data, "html", {"segments": ["channel"]} | applications, **top)
    assert {one["id"]: one["reason"] for one in later.results["lapsed"]}[key] == reason
    assert key not in [one["id"] for one in later.results["resolved"]]
    assert "not shown to be resolved" in later.paths["html"].read_text("utf-8")


def test_config_changes_are_listed_without_secrets_or_addresses():
    email = {"from": "a@example.com", "to": "b@example.com", "smtp": {"host": "h", "username": "u", "password": "one"}}
    report("2024-11", email=email, title="Old")
    later = report(
        "2024-12", formats="html", email=email | {"bcc": "hidden@example.com"}, thresholds={"psi": {"amber": 0.2}}
    )
    assert later.results["config_changes"] == [
        {"key": "thresholds.psi.amber", "before": None, "after": 0.2},
        {"key": "title", "before": "Old", "after": None},
    ]
    page = later.paths["html"].read_text("utf-8")
    assert "thresholds.psi.amber" in page and "hidden@" not in page


def test_events_are_marked_on_the_charts_that_reach_them():
    events = {"2024-05": "New <b>panel</b>", "2020-01": "Long ago", "2026-01": "Still to come"}
    page = report("2024-12", formats="html", events=events).paths["html"].read_text("utf-8")
    assert page.count("May 2024: New &lt;b&gt;panel") >= 3 and "Jan 2020: Long ago" not in page
    assert "Still to come" not in page


def test_a_lasting_rise_keeps_its_start_and_then_lapses():
    data = portfolio(120_000, 60, seed=1, start="2021-01")
    data["bad"] = data.bad.mask((data.date > "2023-01") & (data.dti < 0.08) & data.bad.notna(), 1)
    last, after = (report(period, data).results for period in ("2025-06", "2025-07"))
    assert (last["causes"][0]["since"], status(last, "delinquency_rate")) == ("2023-01", "red")
    assert [(one["id"], one["reason"]) for one in after["lapsed"]] == [("delinquency_rate", "absorbed")]


def test_relabelled_declines_resolve_nothing():
    data = DATA.assign(decision=DATA.decision.mask((DATA.date > "2024-10") & (DATA.dti < 0.3), "policy"))
    labels = {"column": "decision", "approved": ["yes"], "declined": ["no"]}
    report("2024-11", data, applications={"decision": labels | {"declined": ["no", "policy"]}})
    later = report("2024-12", data, applications={"decision": labels | {"exclude": ["policy"]}}).results
    assert {one["id"]: one["reason"] for one in later["lapsed"]}["approval_rate"] == "basis_changed"


def test_an_event_that_is_not_a_month_is_named():
    assert report("2024-12", events={"2024-05": ["One", "Two"]}).results["events"][0]["text"] == "One; Two"
    with pytest.raises(ConfigError, match="events has 'June', which must be a month"):
        report("2024-12", events={"June": "One"})
