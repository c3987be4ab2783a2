"""Prints the name under which a shared library is loaded at run time."""

import re
import subprocess
import sys


def main(library: str) -> None:
    headers = subprocess.run(["objdump", "-p", library], check=True, capture_output=True, text=True)
    found = re.search(r"SONAME\s+(\S+)", headers.stdout)
    if not found:
        sys.exit(f"{library} has no soname")
    print(found.group(1))


if __name__ == "__main__":
    main(sys.argv[1])
