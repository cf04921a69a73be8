"""The demo's figures and tables are as they were. After a change that is meant: python tests/test_reference.py"""

import json
import tempfile
from pathlib import Path

from helpers import assert_close

import riskreport
from riskreport.demo.files import write_demo

REFERENCE = Path(__file__).parent / "reference"


def stored_forms(report):
    results = {key: value for key, value in report.results.items() if key != "provenance"}
    tables = {
        name: json.loads(table.to_json(orient="split", index=False, double_precision=12))
        for name, table in report.tables.items()
        if name != "inputs"  # whose hashes follow the version of the CSV writer
    }
    return {"demo_results.json": results, "demo_tables.json": tables}


def test_the_demo_equals_its_reference(demo):
    for name, content in stored_forms(demo).items():
        assert_close(content, json.loads((REFERENCE / name).read_text("utf-8")), name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name, content in stored_forms(riskreport.run(write_demo(Path(folder)), formats="json")).items():
            lines = (f"{json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}" for key, value in content.items())
            (REFERENCE / name).write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
