"""Prints how many tests passed, failed and were skipped, from Meson's or pytest's report."""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree


def meson_results(report: Path) -> Iterator[str]:
    for line in report.read_text().splitlines():
        program = json.loads(line)
        for result in program.get("stdout", "").splitlines():
            if result.startswith("ok "):
                yield "skipped" if "# SKIP" in result else "passed"
        # A program stops at its first failure, and a leak is only found after its last test.
        if program["result"] not in ("OK", "SKIP"):
            yield "failed"


def pytest_results(report: Path) -> Iterator[str]:
    for case in ElementTree.parse(report).iter("testcase"):
        tags = {child.tag for child in case}
        if tags & {"failure", "error"}:
            yield "failed"
        else:
            yield "skipped" if "skipped" in tags else "passed"


def main() -> None:
    report = Path(sys.argv[1])
    results = pytest_results if report.suffix == ".xml" else meson_results
    counts = Counter(results(report) if report.is_file() else ())
    print(counts["passed"], counts["failed"], counts["skipped"])


if __name__ == "__main__":
    main()
