"""How long a job of `true` takes, against torchrun."""

from measure import installation, medians, report, seconds


def main() -> None:
    with installation() as site:

        def run() -> float:
            return seconds(lambda: site.wherry("run", "--", "true"))

        def run_cold() -> float:
            site.wherry("stop")
            return run()

        def torchrun() -> float:
            return seconds(lambda: site.execute("torchrun", "--no-python", "true"))

        peer, cold, warm = medians(9, torchrun, run_cold, run)
    for what, own, most in (("running", warm, 1 / 20), ("stopped", cold, 1 / 10)):
        figures = f"{own * 1000:.1f} ms against {peer * 1000:.0f} ms"
        report(f"wherry run / torchrun, server {what}", figures, own / peer, most=most)


if __name__ == "__main__":
    main()
