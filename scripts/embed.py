"""Writes a C file that holds another file's bytes: embed.py INPUT OUTPUT SYMBOL."""

import sys
from pathlib import Path


def main(source: str, target: str, symbol: str) -> None:
    data = Path(source).read_bytes()
    terminated = data + b"\0"
    rows = (",".join(map(str, terminated[at : at + 32])) for at in range(0, len(terminated), 32))
    body = ",\n".join(rows)
    Path(target).write_text(
        "#include <stddef.h>\n"
        f"const unsigned char {symbol}[] = {{\n{body}}};\n"
        f"const size_t {symbol}_size = {len(data)};\n"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
