import json
import subprocess
import sys

from harness import ROOT


def count(report):
    command = [sys.executable, ROOT / "scripts/lib/count_results.py", report]
    return subprocess.check_output(command, text=True).strip()


def test_a_program_that_aborts_or_leaks_is_a_failure(tmp_path):
    programs = [
        {"result": "OK", "stdout": "1..2\nok 1 /a\nok 2 /b # SKIP\n"},
        {"result": "ERROR", "stdout": "1..3\nok 1 /c\nBail out!\n"},
        {"result": "ERROR", "stdout": "1..1\nok 1 /leaks\n"},
        {"result": "TIMEOUT"},
    ]
    report = tmp_path / "testlog.json"
    report.write_text("\n".join(map(json.dumps, programs)))
    assert count(report) == "3 3 1"


def test_an_error_in_a_fixture_is_a_failure(tmp_path):
    results = ["", "<failure/>", "<error/>", "<skipped/>"]
    cases = "".join(f"<testcase>{result}</testcase>" for result in results)
    report = tmp_path / "pytest.xml"
    report.write_text(f"<testsuites><testsuite>{cases}</testsuite></testsuites>")
    assert count(report) == "1 2 1"


def test_a_missing_report_counts_nothing(tmp_path):
    assert count(tmp_path / "pytest.xml") == "0 0 0"
