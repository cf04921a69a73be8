"""Bad input exits 2 with the file, the column, the first offending row and the mend."""

import gzip
from pathlib import Path

import pytest
from helpers import MODEL, cli, config, figures, portfolio, write_config

from riskreport.errors import DataError

HEADER = "id,date,decision,score,pd,bad,name\n"
GOOD = "1,2024-01-15,yes,700,0.1,0,Applicant One\n"


def error_of(content, name="loans.csv", **applications):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(DataError) as caught:
        figures(config(name, id="id", model=MODEL | {"pd": "pd"}, **applications))
    assert name in str(caught.value) and "Applicant" not in str(caught.value)
    return caught.value.on_terminal


@pytest.mark.parametrize(
    ("row", "said"),
    [
        (
            "2,2024-01-15,maybe,700,0.1,0,Applicant",
            "row 4, column 'decision': the config does not list 'maybe' (1 row)",
        ),
        ("2,2024-01-15,,700,0.1,0,Applicant", "row 4, column 'decision': the config does not list a blank"),
        ("2,2024-01-15,yes,700,0.1,2,Applicant", "row 4, column 'bad': the config does not list '2'"),
        ("2,2024-01-15,yes,high,0.1,0,Applicant", "row 4, column 'score': 'high' is not a number"),
        ("2,2024-01-15,yes,inf,0.1,0,Applicant", "row 4, column 'score': is infinite"),
        ("2,2024-01-15,yes,700,5,0,Applicant", "row 4, column 'pd': a PD must be from 0 to 1"),
        ("2,2024-01-15,yes,700,0.1,Applicant", "row 4: has 6 fields where the header has 7"),
        ("2,2024-01-15,yes,700,0.1,0,Applicant, Jr", "row 4: has 8 fields"),
        ("2,2024-13-15,yes,700,0.1,0,Applicant", "row 4, column 'date': '2024-13-15' is not a date"),
        ("2,15.01.2024,yes,700,0.1,0,Applicant", "row 4, column 'date': '15.01.2024' is not in the date format"),
        ("2,,yes,700,0.1,0,Applicant", "row 4, column 'date': the date is blank"),
        ("2,1900-01-01,yes,700,0.1,0,Applicant", "row 4, column 'date': a date in 1900-01"),
        ("2,9999-12-31,yes,700,0.1,0,Applicant", "row 4, column 'date': a date in 9999-12"),
        (",2024-01-15,yes,700,0.1,0,Applicant", "row 4, column 'id': is blank"),
        ("1.23457E+15,2024-01-15,yes,700,0.1,0,Applicant", "row 4, column 'id': the id was stored as a number"),
        ('2,2024-01-15,yes,700,0.1,0,"Applicant\n3,2024-01-15,yes,700,0.1,0,x', "row 4: a quote is not closed"),
        ('2,2024-01-15,"yes,700,0.1,0,Applicant\n3,2024-01-15,"yes,700,0.1,0,x', "row 4: a quote is not closed"),
    ],
)
def test_a_bad_row_is_pointed_at(row, said):
    assert said in error_of(HEADER + GOOD + "\n" + row + "\n")


def test_a_fault_far_down_a_large_file_is_found_with_its_row():
    lines = [f"{number},2024-01-15,yes,700,0.1,0,x\n" for number in range(300_000)]
    lines[250_000] = "0,2024-01-15,yes,7OO,0.1,0,x\n"
    assert "row 250002, column 'score'" in error_of(HEADER + "".join(lines))


@pytest.mark.parametrize(
    ("content", "name", "said"),
    [
        ("", "a.csv", "is empty"),
        (HEADER, "a.csv", "no rows of data"),
        (HEADER.strip(), "a.csv", "no rows of data"),
        (
            HEADER.replace("score", "scores") + GOOD,
            "a.csv",
            "no column 'score', which models.m.score names. Did you mean 'scores'?",
        ),
        (HEADER.replace("name", "Score") + GOOD, "a.csv", "two columns named 'score'"),
        (GOOD + GOOD, "a.csv", "has no column 'id'"),
        (
            (HEADER + GOOD + "2,2024-01-15,yes,700,0.1,0,김\n").encode("cp949"),
            "a.csv",
            "cp949 for Korean Windows, cp1252",
        ),
        ((HEADER + GOOD).encode("utf-16"), "a.csv", "Set encoding"),
        (gzip.compress((HEADER + GOOD * 500).encode())[:-30], "a.csv.gz", "damaged"),
        (HEADER + "x" * 3_000_000, "a.csv", "over the limit of 1,000,000 bytes"),
        (HEADER + GOOD * 200 + "x" * 13_000_000, "a.csv", "over the limit of 1,000,000 bytes"),
        (HEADER + GOOD + "x" * 120_000, "a.csv", "row 3: has 1 field"),
        (HEADER, "a.parquet", "not a Parquet file"),
        (HEADER, "a.xlsx", "not a workbook"),
        (HEADER, "a.zip", "damaged"),
        (HEADER, "a.sas7bdat", "not a SAS7BDAT file"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_named(content, name, said):
    assert said in error_of(content, name)


def test_a_missing_file_suggests_its_neighbour():
    Path("loans.csv").touch()
    with pytest.raises(DataError, match=r"No file matches .*loan\.csv\. Did you mean 'loans\.csv'"):
        figures(config("loan.csv"))


def test_a_column_of_ids_is_refused_without_repeating_one():
    data = portfolio(6000)
    classifier = {"classifiers": {"c": {"actual": "id", "predicted": {"m": "channel"}}}}
    for settings in (
        config(data, segments=["id"]),
        config(data, top=classifier),
        config(data, decision={"column": "id", "approved": "x"}),
    ):
        with pytest.raises(DataError, match=r"limit of|different labels") as caught:
            figures(settings)
        assert "A00" not in str(caught.value)


def test_the_command_exits_2_and_leaves_the_earlier_report_alone():
    portfolio().to_csv("loans.csv", index=False)
    path = write_config(Path("loans.yaml"), config("loans.csv"))
    assert cli("run", path, "--format", "json").returncode == 0
    earlier = Path("reports/loans/2024-12/results.json").read_bytes()
    portfolio().assign(score="high").to_csv("loans.csv", index=False)
    for arguments in (
        [path],
        ["missing.yaml"],
        [path, "--period", "March"],
        [path, "--format", "doc"],
        [path, "--email"],
    ):
        done = cli("run", *arguments)
        assert done.returncode == 2 and "Error: " in done.stderr
    assert Path("reports/loans/2024-12/results.json").read_bytes() == earlier
