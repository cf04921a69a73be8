import json

import pytest
from mailserver import MailServer

import riskreport
from riskreport.demo.files import write_demo

pytest.register_assert_rewrite("helpers")


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    return riskreport.run(write_demo(tmp_path_factory.mktemp("demo")), formats="html,pdf,xlsx")


@pytest.fixture(scope="session")
def demo_truth(demo):
    return json.loads((demo.settings.output.parent / "demo-data" / "truth.json").read_text())


@pytest.fixture
def mail(tmp_path):
    with MailServer(tmp_path) as server:
        yield server
