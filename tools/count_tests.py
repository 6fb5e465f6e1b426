"""Print how many cases passed and failed in a Meson test log.

Meson counts whole programs; Criterion and pytest report the cases inside them.
"""

import json
import re
import sys
from pathlib import Path

CRITERION = re.compile(r"Passing: (?P<passed>\d+) \| Failing: (?P<failed>\d+)")
PYTEST = re.compile(r"^(?:(?P<failed>\d+) failed, )?(?P<passed>\d+) passed", re.M)


def count_cases(output: str, succeeded: bool) -> tuple[int, int]:
    summary = CRITERION.search(output) or PYTEST.search(output)
    passed = int(summary["passed"]) if summary else int(succeeded)
    failed = int(summary["failed"] or 0) if summary else 0
    # A program that found no case, or that failed outside its cases, is a failure too.
    found_none = passed == 0 and "skipped: " not in output
    return passed, failed or int(not succeeded or found_none)


def main() -> None:
    lines = Path(sys.argv[1]).read_text(encoding="utf-8").splitlines()
    counts = [
        count_cases(test.get("stdout", "") + test.get("stderr", ""), test["result"] == "OK")
        for test in map(json.loads, lines)
    ]
    if not counts:
        sys.exit("no test ran")
    print(*map(sum, zip(*counts, strict=True)))


if __name__ == "__main__":
    main()
