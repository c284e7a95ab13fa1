"""Times how long an idle daemon takes to start the evaluator's job, against one send.

The bar is on the time from the message's `created_at` to the run's `started_at`. The whole time,
which includes the git work before the message and the clone after the start, is printed too.
"""

import json
import shlex
import time
from statistics import median

from benchmarks.common import (
    Bars,
    Client,
    Installation,
    argument_parser,
    eventually,
    ms,
    sprint_file,
    temporary_installation,
    timed,
)

ROUNDS, SENDS = 20, 10
PAUSE = 0.01


def push_work(installation: Installation, sprint_id: str) -> None:
    path = f".ailang/state/sprints/sprint_{sprint_id}.json"
    installation.commit({path: json.dumps(sprint_file(done=False))})
    installation.git("checkout", "-qb", f"coordinator/{sprint_id}")
    installation.commit({path: json.dumps(sprint_file(done=True)), f"{sprint_id}.txt": "Work\n"})
    installation.git("checkout", "-q", "main")


def one_send(client: Client) -> float:
    time.sleep(PAUSE)
    return timed(client.send)


def hand_off(installation: Installation, client: Client, sprint_id: str) -> tuple[float, float]:
    """Hand work to the evaluator. Return the seconds until its job starts, and its script."""
    work = {"type": "implementation_complete", "sprint_id": sprint_id}
    asked = time.time()
    message = client.post("/api/messages", {"inbox": "sprint-evaluator", "content": work})
    client.await_state(sprint_id, "needs_human_review")
    eventually(lambda: not any(client.get("/status")["jobs"].values()))
    # The API rounds times to milliseconds.
    [(created,)] = installation.query("SELECT created_at FROM messages WHERE id = ?", message["id"])
    [(started,)] = installation.query(
        "SELECT min(started_at) FROM runs WHERE sprint_id = ?", sprint_id
    )
    return started - created, (installation.folder / sprint_id).stat().st_mtime - asked


def main(tiny: bool) -> None:
    bars, sends, handoffs = Bars(tiny=tiny), [], []
    with temporary_installation() as installation:
        stamp = f": > {shlex.quote(str(installation.folder))}/$AILANG_SPRINT_ID"
        installation.configure_agents(None, f"{stamp}; echo 'BLOCKED: only timing'")
        sprint_ids = [f"B-{number}" for number in range(2 if tiny else ROUNDS)]
        for sprint_id in sprint_ids:
            push_work(installation, sprint_id)
        with installation.daemon() as daemon:
            client = daemon.connect()
            for sprint_id in sprint_ids:
                sends += [one_send(client) for _ in range(SENDS)]
                handoffs.append(hand_off(installation, client, sprint_id))
    job, whole = (median(column) for column in zip(*handoffs, strict=True))
    send = median(sends)
    bars.note(f"one send {ms(send)}; handoff until its job starts {ms(job)}")
    bars.note(f"request until the script's first instruction {ms(whole)}, {whole / send:.0f}x")
    bars.at_most("handoff until the job starts, against one send", job / send, 10)
    bars.exit()


if __name__ == "__main__":
    main(**vars(argument_parser(__doc__).parse_args()))
