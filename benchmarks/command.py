"""`ailang messages send` with the daemon up, against `python -c pass`."""

import sys

from benchmarks.rig import AILANG, Bars, medians, ms, temporary_site, timed

ROUNDS = 60


def main() -> None:
    bars = Bars()
    with temporary_site() as site, site.daemon() as daemon:
        bare, send = medians(
            ROUNDS,
            lambda: timed(lambda: site.run(sys.executable, "-c", "pass")),
            lambda: timed(lambda: site.run(AILANG, "messages", "send", "user", "Hello")),
        )
        assert daemon.connect().get("/status")["unread"]["user"] >= ROUNDS
    bars.note(f"python -c pass {ms(bare)}; ailang messages send {ms(send)}")
    bars.at_most("the command against bare Python", send / bare, 4.5)
    bars.exit()


if __name__ == "__main__":
    main()
