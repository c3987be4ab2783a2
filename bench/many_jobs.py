"""A thousand jobs at once against xargs, and one job beside ten thousand finished ones."""

import json

from measure import Installation, installation, medians, report, seconds, tf_job

BATCH = 1000
STORED = 10_000


def run_batch(site: Installation, prefix: str) -> float:
    names = [f"{prefix}-{number}" for number in range(BATCH)]
    jobs = [tf_job(name) for name in names]
    for job in jobs:
        job["metadata"]["labels"] = {"batch": prefix}
    text = json.dumps({"apiVersion": "v1", "kind": "List", "items": jobs})

    def apply_and_wait() -> None:
        site.wherry("apply", "-f", "-", stdin=text)
        site.wherry("wait", "jobs", "-l", f"batch={prefix}")

    return seconds(apply_and_wait)


def burst() -> None:
    def own() -> float:
        with installation() as site:
            site.server_pid()
            return run_batch(site, "job")

    def xargs() -> float:
        with installation() as site:
            return seconds(lambda: site.execute("xargs", "-P2", "-n1", "true", stdin="x\n" * BATCH))

    mine, peer = medians(5, own, xargs)
    report(f"{BATCH} jobs / xargs -P2", f"{mine:.2f} s against {peer:.2f} s", mine / peer, most=8)


def crowded() -> None:
    with installation() as full, installation() as empty:
        for number in range(STORED // BATCH):
            run_batch(full, f"old{number}")
        with_many, with_none = medians(
            101,
            lambda: seconds(lambda: full.wherry("run", "--", "true")),
            lambda: seconds(lambda: empty.wherry("run", "--", "true")),
        )
    figures = f"{with_many * 1000:.1f} ms against {with_none * 1000:.1f} ms"
    report(f"one job with {STORED} stored / with none", figures, with_many / with_none, most=1.2)


if __name__ == "__main__":
    burst()
    crowded()
