"""Times `ailang messages send` with a running daemon, against `python -c pass`."""

import sys

from benchmarks.common import (
    AILANG,
    Bars,
    argument_parser,
    medians,
    ms,
    temporary_installation,
    timed,
)

ROUNDS = 60


def main(tiny: bool) -> None:
    bars, rounds = Bars(tiny=tiny), 2 if tiny else ROUNDS
    with temporary_installation() as installation, installation.daemon() as daemon:
        bare, send = medians(
            rounds,
            lambda: timed(lambda: installation.run(sys.executable, "-c", "pass")),
            lambda: timed(lambda: installation.run(AILANG, "messages", "send", "user", "Hello")),
        )
        assert daemon.connect().get("/status")["unread"]["user"] >= rounds
    bars.note(f"python -c pass {ms(bare)}; ailang messages send {ms(send)}")
    bars.at_most("the command against bare Python", send / bare, 4.5)
    bars.exit()


if __name__ == "__main__":
    main(**vars(argument_parser(__doc__).parse_args()))
