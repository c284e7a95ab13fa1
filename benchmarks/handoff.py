"""From a handoff until the script evaluator's job starts on an idle daemon, against one send.

The bar is on the time from the message's `created_at` to the run's `started_at`. The whole time,
with the git work before the one and the clone after the other, is printed too.
"""

import json
import shlex
import time
from statistics import median

from benchmarks.rig import (
    Bars,
    Client,
    Site,
    argument_parser,
    eventually,
    ms,
    sprint_file,
    temporary_site,
    timed,
)

ROUNDS, SENDS = 20, 10
SETTLE = 0.01


def push_work(site: Site, sprint_id: str) -> None:
    path = f".ailang/state/sprints/sprint_{sprint_id}.json"
    site.commit({path: json.dumps(sprint_file(done=False))})
    site.git("checkout", "-qb", f"coordinator/{sprint_id}")
    site.commit({path: json.dumps(sprint_file(done=True)), f"{sprint_id}.txt": "Work\n"})
    site.git("checkout", "-q", "main")


def one_send(client: Client) -> float:
    time.sleep(SETTLE)
    return timed(client.send)


def hand_off(site: Site, client: Client, sprint_id: str) -> tuple[float, float]:
    """The time until the job starts, and the whole time until the script does."""
    work = {"type": "implementation_complete", "sprint_id": sprint_id}
    asked = time.time()
    message = client.post("/api/messages", {"inbox": "sprint-evaluator", "content": work})
    client.await_state(sprint_id, "needs_human_review")
    eventually(lambda: not any(client.get("/status")["jobs"].values()))
    # The API rounds times to milliseconds.
    [(created,)] = site.query("SELECT created_at FROM messages WHERE id = ?", message["id"])
    [(started,)] = site.query("SELECT min(started_at) FROM runs WHERE sprint_id = ?", sprint_id)
    return started - created, (site.folder / sprint_id).stat().st_mtime - asked


def main(tiny: bool) -> None:
    bars, sends, handoffs = Bars(tiny=tiny), [], []
    with temporary_site() as site:
        stamp = f": > {shlex.quote(str(site.folder))}/$AILANG_SPRINT_ID"
        site.manage(None, f"{stamp}; echo 'BLOCKED: only timing'")
        sprint_ids = [f"B-{number}" for number in range(2 if tiny else ROUNDS)]
        for sprint_id in sprint_ids:
            push_work(site, sprint_id)
        with site.daemon() as daemon:
            client = daemon.connect()
            for sprint_id in sprint_ids:
                sends += [one_send(client) for _ in range(SENDS)]
                handoffs.append(hand_off(site, client, sprint_id))
    job, whole = (median(column) for column in zip(*handoffs, strict=True))
    send = median(sends)
    bars.note(f"one send {ms(send)}; handoff until its job starts {ms(job)}")
    bars.note(f"request until the script's first instruction {ms(whole)}, {whole / send:.0f}x")
    bars.at_most("handoff until the job starts, against one send", job / send, 10)
    bars.exit()


if __name__ == "__main__":
    main(**vars(argument_parser(__doc__).parse_args()))
