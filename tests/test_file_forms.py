"""A file as people really save it gives the clean file's results, or a message naming the setting that decides."""

import struct
import uuid
import zipfile
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter
from helpers import config, figures, full_config, refusal, rows
from saved_files import DATA, clean, csv, read, read_text

from riskreport.errors import DataError

DAYS = pd.to_datetime(DATA.date)


def european(number):
    return f"{number:,.2f} €".translate(str.maketrans(",.", ".,"))


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(csv(sep=";"), id="semicolons"),
        pytest.param(csv(sep="\t"), id="tabs"),
        pytest.param(csv(sep="|"), id="pipes"),
        pytest.param(csv(quoting=1), id="all quoted"),
        pytest.param("\ufeff" + csv().replace("\n", "\r\n"), id="BOM and CRLF"),
        pytest.param(csv().replace("\n", "\r"), id="CR"),
        pytest.param("Loans; as of May, 2024\n\nsep=;\n" + csv(sep=";"), id="title rows"),
        pytest.param(csv().replace("\nA0001", "\n\n,,,,,,,,\n  \nA0001") + "\n\n", id="empty rows"),
        pytest.param(csv() + "Total,,,,,55,123456,,\n", id="totals row"),
        pytest.param(csv() + "\n합계,,,,,55,123456,,\nTotal loans: 400\n", id="totals and footer"),
        pytest.param(csv() + f",,,,,,{DATA.amount.sum()},,\n", id="totals with no word"),
        pytest.param(csv().replace("A000398", "Subtotal,,,,,5,10,,\nA000398"), id="loans after a subtotal"),
        pytest.param(csv().replace("\n", ",\n"), id="trailing commas"),
        pytest.param(csv().replace("\n", ",\n").replace(",\n", "\n", 1), id="trailing commas on rows alone"),
        pytest.param(csv().replace(",", " , "), id="padded"),
        pytest.param(csv(na_rep="NA"), id="NA"),
        pytest.param(csv(DATA.assign(note='two\nlines, "quoted"')), id="line breaks in a value"),
        pytest.param(csv(DATA.assign(**{"two\nlines": 1})), id="a line break in the header"),
        pytest.param(csv(sep=";", decimal=","), id="decimal commas"),
        pytest.param(csv(DATA.assign(amount=DATA.amount.map("${:,.2f}".format))), id="dollars"),
        pytest.param(csv(DATA.assign(amount=DATA.amount.map("{:,}원".format))), id="won"),
        pytest.param(csv(DATA.assign(amount=DATA.amount.map(european)), sep=";", decimal=","), id="euros"),
        pytest.param(
            csv(DATA.assign(amount=DATA.amount.map("{:_}".format).str.replace("_", "\u202f"))), id="thin spaces"
        ),
        pytest.param(csv(DATA.assign(pd=DATA.pd.map("{:.2%}".format))), id="percent"),
    ],
)
def test_text_layouts_and_numbers(text):
    assert read_text(text) == clean()


@pytest.mark.parametrize(
    "dates",
    [
        *(
            DAYS.dt.strftime(pattern).rename(pattern)
            for pattern in (
                *(
                    "%d.%m.%Y",
                    "%m/%d/%Y",
                    "%m/%d/%y",
                    "%Y%m%d",
                    "%Y%m",
                    "%Y-%m",
                    "%b-%Y",
                    "%b-%y",
                    "%m/%Y",
                    "%d-%b-%y",
                    "%B %d, %Y",
                ),
                *("%Y-%m-%dT23:30:00-08:00", "%Y-%m-%d 00:10:00+09:00", "%m/%d/%Y 11:59 PM", "%d%b%Y:10:00:00"),
            )
        ),
        DAYS.dt.strftime("%d%b%Y").str.upper().rename("SAS"),
        DAYS.map(lambda day: f"{day.year}. {day.month}. {day.day}.").rename("Korean dots"),
        DAYS.map(lambda day: f"{day.year}년 {day.month}월 {day.day}일").rename("Korean words"),
        (DAYS - pd.Timestamp("1899-12-30")).dt.days.rename("serial"),
    ],
    ids=lambda dates: dates.name,
)
def test_date_formats(dates):
    assert read_text(csv(DATA.assign(date=dates))) == clean()


def test_one_day_above_12_settles_the_order_and_none_names_date_format():
    assert (
        figures(config(rows("date,decision,score,bad\n01-09-2026,yes,1,0\n13-09-2026,no,1,")))["approval"][
            "applications"
        ]
        == 2
    )
    firsts = csv(DATA.assign(date=DAYS.dt.strftime("%m/01/%Y")))
    with pytest.raises(DataError, match="Set date_format"):
        read_text(firsts)
    assert read_text(firsts, date_format="%m/%d/%Y") == clean()


def test_a_later_file_can_settle_an_earlier_files_formats():
    Path("a.csv").write_text("date;decision;score;bad;amount\n02/03/2024;yes;1;0;1.250\n")
    Path("b.csv").write_text("date;decision;score;bad;amount\n02/13/2024;yes;2;0;2.000,5\n")
    approval = figures(config("?.csv", amount="amount"))["approval"]
    assert (approval["applications"], approval["booked_amount"]) == (2, 3250.5)


def test_an_ambiguous_number_names_decimal_unless_another_column_settles_it():
    def amount(score, **source):
        Path("a.csv").write_text(f"date;decision;score;bad;amount\n2024-01-15;yes;{score};0;1.250\n")
        return figures(config({"path": "a.csv", **source}, amount="amount"))["approval"]["booked_amount"]

    with pytest.raises(DataError, match="Set decimal"):
        amount("700")
    assert (amount("700", decimal=","), amount("700,5"), amount("700.5")) == (1250, 1250, 1.25)


@pytest.mark.parametrize("encoding", ["cp949", "utf-16", "utf-8-sig"])
def test_a_named_encoding(encoding):
    Path("loans.csv").write_text(csv(DATA.assign(memo="한글")), encoding)
    assert read({"path": "loans.csv", "encoding": encoding}) == clean()


def test_zipped_and_gzipped_files():
    with zipfile.ZipFile("loans.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export/loans.csv", csv())
    DATA.to_csv("loans.csv.gz", index=False)
    assert read("loans.zip") == read("loans.csv.gz") == clean()


@pytest.mark.parametrize(
    "frame",
    [
        DATA,
        DATA.assign(
            date=DAYS,
            channel=DATA.channel.astype("category"),
            pd=DATA.pd.astype("float32"),
            bad=DATA.bad.astype("Int8"),
        ),
        DATA.assign(date=(DAYS + pd.Timedelta(minutes=1)).dt.tz_localize("Asia/Seoul"), id=range(400)),
    ],
    ids=["text dates", "narrow types", "zoned"],
)
def test_parquet_and_dataframes(frame):
    frame.to_parquet("loans [1].parquet")
    assert read("loans [1].parquet") == read(frame) == clean()


def test_a_partitioned_parquet_folder():
    DATA.assign(date=DATA.date.str[:7]).to_parquet("loans", partition_cols=["date", "channel"])
    Path("loans/_SUCCESS").touch()
    assert read("loans") == clean()


def test_a_workbook_with_a_cover_sheet_title_rows_real_dates_and_totals():
    with pd.ExcelWriter("loans.xlsx") as book:
        pd.DataFrame({"Read me": ["exported in May"]}).to_excel(book, sheet_name="Cover", index=False)
        DATA.assign(date=DAYS).to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=1)
        book.sheets["Data"].write_row(0, 0, ["Loan decisions"])
        book.sheets["Data"].write_row(405, 1, ["Total", None, None, None, None, 55, 123456])
    assert read("loans.xlsx") == clean()


def test_two_sheets_that_fit_name_the_sheet_setting():
    with pd.ExcelWriter("loans.xlsx") as book:
        DATA.iloc[:100].to_excel(book, sheet_name="January", index=False)
        DATA.iloc[100:].to_excel(book, sheet_name="Rest", index=False)
    with pytest.raises(DataError, match="Set sheet"):
        read("loans.xlsx")
    assert read([{"path": "loans.xlsx", "sheet": name} for name in ("january", "Rest")]) == clean()


def test_a_sheet_that_fills_excels_last_row_is_taken_as_cut_short():
    with xlsxwriter.Workbook("loans.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, DATA.columns)
        sheet.write_row(1_048_575, 0, ["A1"])
    with pytest.raises(DataError, match="cut short"):
        read("loans.xlsx")


@pytest.mark.parametrize("days", [DAYS.dt.date, (DAYS - pd.Timestamp("1960-01-01")).dt.days])
def test_sas7bdat_with_dates_or_day_numbers(days):
    pyreadstat.write_sas7bdat(DATA.assign(date=days), "loans.sas7bdat")
    assert read({"path": "loans.sas7bdat", "date_format": "sas"}) == clean()


def test_rows_that_sas_has_marked_as_deleted_are_left_out():
    deleted = DATA.iloc[:7].assign(id=DATA.id + "x")
    pyreadstat.write_sas7bdat(pd.concat([deleted, DATA]), "loans.sas7bdat", row_compress=True)
    # As PROC SQL's DELETE leaves it: a row's pointer gets the type 5, and the row-size subheader counts such rows.
    content = bytearray(Path("loans.sas7bdat").read_bytes())
    (page,) = struct.unpack_from("<I", content, 200)
    pointers = [page + 40 + 24 * index for index in range(100)]
    for pointer in [pointer for pointer in pointers if content[pointer + 16] == 4][: len(deleted)]:
        content[pointer + 16] = 5
    struct.pack_into("<Q", content, page + struct.unpack_from("<Q", content, pointers[0])[0] + 56, len(deleted))
    Path("loans.sas7bdat").write_bytes(content)
    assert read("loans.sas7bdat") == clean()


def test_stray_quotes_in_an_unused_column_lose_no_row():
    notes = pd.Series("x", DATA.index).mask(DATA.index.isin([5, 25]), "QUOTE")
    with pytest.raises(DataError, match="row 7: a quote is not closed"):
        read_text(csv(DATA.assign(note=notes, last=1)).replace("QUOTE", '"x'))


def test_real_numbers_among_text_keep_their_value_and_another_column_settles_thousands():
    def booked(**columns):
        data = pd.DataFrame({"date": "2024-01-15", "decision": "yes", "bad": 0, "score": 1} | columns)
        return figures(config(data, amount="amount"))["approval"]["booked_amount"]

    assert booked(amount=[1.125, "2,5"]) == 3.625
    assert (booked(amount=["12.500"], score="0,16"), booked(amount=["12.500"])) == (12_500, 12.5)


def test_october_as_a_number_is_not_january():
    data = rows("decision,score,bad\nyes,1,0\nyes,1,0")
    assert figures(config(data.assign(date=[2024.09, 2024.10])))["period"] == "2024-10"
    assert "'2024.1' is not a date" in refusal(config(data.assign(date=["2024.09", "2024.1"]))).on_terminal


def test_uuids_decimals_periods_and_intervals():
    frame = DATA.assign(
        id=[uuid.UUID(int=number) for number in range(400)],
        date=DAYS.dt.to_period("M"),
        bad=DATA.bad.map(lambda bad: Decimal(f"{bad:.10f}"), na_action="ignore"),
    )
    frame.to_parquet("loans.parquet")
    assert read(frame) == read("loans.parquet") == clean()
    assert (
        figures(full_config(DATA.assign(channel=pd.cut(DATA.dti, [0, 0.5, 1]))))["segments"][0]["values"][1]["value"]
        == "(0.5, 1.0]"
    )


def test_excel_errors_are_refused_and_merged_cells_are_filled():
    book = openpyxl.Workbook()
    for row in (["date", "decision", "score", "bad", "channel"], *[[DAYS[0], "yes", 1, 0, "web"]] * 5):
        book.active.append(row)
    book.active.merge_cells("E2:E6")
    book.save("a.xlsx")
    settings = config({"path": "a.xlsx", "date_format": "%d/%m/%Y"}, segments=["channel"])
    assert [row["value"] for row in figures(settings)["segments"][0]["values"]] == ["web"]
    book.active["D3"] = "#VALUE!"
    book.save("a.xlsx")
    assert "row 3, column 'bad': the config does not list '#VALUE!'" in refusal(settings).on_terminal


def test_a_glob_skips_sparks_leftovers():
    Path("out/_temporary").mkdir(parents=True)
    DATA.to_parquet("out/part.parquet")
    DATA.assign(id=DATA.id + "x").to_parquet("out/_temporary/part.parquet")
    assert read("out/**/*.parquet") == read("out/*") == clean()


def test_a_suffix_is_not_the_format():
    Path("page.xls").write_text(DATA.to_html(index=False))
    assert "is not a workbook" in str(error := refusal(config("page.xls"))) and "save it as" in str(error)
    Path("text.xls").write_text(csv(sep="\t"))
    assert "delimiter" in str(refusal(config("text.xls")))
    DATA.to_excel("book.xlsx", index=False)
    assert read({"path": "text.xls", "delimiter": "tab"}) == read(Path("book.xlsx").rename("book.xls")) == clean()


@pytest.mark.parametrize("other_columns", [DATA, DATA.drop(columns=["pd", "dti"])])
def test_amounts_with_three_decimals_throughout_need_decimal(other_columns):
    amounts = DATA.amount.astype(int) + 1000
    Path("a.csv").write_text(csv(other_columns.assign(amount=amounts.map("{:,}".format).str.replace(",", "."))))
    assert "column 'amount'" in str(error := refusal(config("a.csv", amount="amount"))) and "Set decimal" in str(error)
    booked = figures(config({"path": "a.csv", "decimal": ","}, amount="amount"))["approval"]["booked_amount"]
    assert booked == amounts[(DATA.date > "2024-04") & (DATA.decision == "yes")].sum()


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_a_formula_with_no_saved_value_is_an_error_if_it_is_used(engine):
    DATA.assign(unused="=1+1").to_excel("loans.xlsx", index=False, engine=engine)
    assert read("loans.xlsx") == clean()
    DATA.assign(bad=DATA.bad.astype(object).mask(DATA.index >= 7, "=1*1")).to_excel(
        "loans.xlsx", index=False, engine=engine
    )
    assert "row 9, column 'bad': is a formula with no saved value" in str(refusal(config("loans.xlsx")))


def test_a_formula_with_its_value_is_read():
    with pd.ExcelWriter("loans.xlsx", engine="xlsxwriter") as book:
        DATA.to_excel(book, index=False)
        for row, bad in enumerate(DATA.bad.dropna().items()):
            book.sheets["Sheet1"].write_formula(bad[0] + 1, 5, f"=Z{row}", None, bad[1])
    assert read("loans.xlsx") == clean()


@pytest.mark.parametrize("cell", ["AZ1000000", "XFD5000", "XFD1000000"])
def test_one_far_stray_cell_is_refused_before_the_sheet_is_loaded(cell):
    with pd.ExcelWriter("loans.xlsx", engine="xlsxwriter") as book:
        DATA.to_excel(book, index=False)
        book.sheets["Sheet1"].write(cell, "x")
    assert "Delete the stray cells" in str(refusal(config("loans.xlsx")))


def test_an_unused_name_may_stand_twice_in_the_header():
    twice = pd.concat([DATA.assign(memo="a"), DATA[[]].assign(memo="b")], axis=1)
    twice.to_excel("loans.xlsx", index=False)
    assert read_text(csv(twice)) == read("loans.xlsx") == read(twice) == clean()
