"""Times how long a message takes to reach a waiting claimant, against one durable send."""

import time

from benchmarks.common import (
    MAIL,
    Bars,
    argument_parser,
    medians,
    ms,
    temporary_installation,
    timed,
)

ROUNDS = 300
# Time for the claim to arrive and find nothing. Both sides get it, so both find the daemon at rest.
PAUSE = 0.01


def main(tiny: bool) -> None:
    bars = Bars(tiny=tiny)
    with temporary_installation() as installation, installation.daemon() as daemon:
        sender, claimant = daemon.connect(), daemon.connect()

        def send() -> float:
            time.sleep(PAUSE)
            return timed(sender.send)

        def deliver() -> float:
            claimant.request("POST", "/api/inboxes/sprint-executor/claim?wait=30")
            time.sleep(PAUSE)
            start = time.perf_counter()
            sender.request("POST", "/api/messages", MAIL | {"inbox": "sprint-executor"})
            claimed = claimant.reply()
            taken = time.perf_counter() - start
            assert claimed["id"] == sender.reply()["id"]
            claimant.post(f"/api/messages/{claimed['id']}/ack")
            return taken

        sent, delivered = medians(2 if tiny else ROUNDS, send, deliver)
    bars.note(f"one send {ms(sent)}; until the claimant has it {ms(delivered)}")
    bars.at_most("send until claimed, against one send", delivered / sent, 3)
    bars.exit()


if __name__ == "__main__":
    main(**vars(argument_parser(__doc__).parse_args()))
