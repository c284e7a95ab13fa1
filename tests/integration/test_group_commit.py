"""Mail that shares a commit behaves as if it had been sent one by one."""

import asyncio
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from coordinator.api.batches import Batcher
from coordinator.domain.access import ADMIN
from coordinator.domain.errors import Conflict, CouldNotRun
from coordinator.domain.messages import Draft
from coordinator.service import credentials, mail, sending
from tests.support.serving import served


def letter(world, text, key=None, sender="cli", title="Mail"):
    draft = Draft(from_agent=sender, to_inbox="user", title=title, payload=text)
    return sending.accept(world.ctx, ADMIN, draft, key)


def stored(world):
    return [message["payload"] for message in world.inbox("user")]


def test_keys_within_one_batch(world):
    world.send("user", "old", key="used")
    old, first, repeat, clash, other, plain = mail.store(
        world.ctx,
        [
            letter(world, "old", "used"),
            letter(world, "a", "k"),
            letter(world, "a", "k"),
            letter(world, "b", "k"),
            letter(world, "c", "used", sender="someone"),
            letter(world, "a"),
        ],
    )
    created = [sent.created for sent in (old, first, repeat, other, plain)]
    assert created == [False, True, False, True, True]
    assert repeat.message.id == first.message.id
    assert isinstance(clash, Conflict)
    assert stored(world) == ["old", "a", "c", "a"]


def test_a_letter_that_the_database_refuses_fails_alone(world):
    batch = [letter(world, "a", "k"), letter(world, "b", title="\ud800"), letter(world, "c")]
    first, bad, last = mail.store(world.ctx, batch)
    assert first.created and last.created and isinstance(bad, Exception)
    assert stored(world) == ["a", "c"]


def test_an_id_that_is_taken_is_drawn_again(world, monkeypatch):
    taken = uuid.UUID(world.send("user", "a")["id"])
    draws = iter([taken, uuid.uuid4()])
    monkeypatch.setattr(uuid, "uuid4", lambda: next(draws))
    assert world.send("user", "b").status == 201


def test_a_commit_whose_outcome_is_unknown_is_not_repeated(world, monkeypatch):
    write = world.ctx.db.write

    @contextmanager
    def losing_the_answer():
        with write() as tx:
            yield tx
        raise CouldNotRun("The connection was lost.")

    monkeypatch.setattr(world.ctx.db, "write", losing_the_answer)
    outcomes = mail.store(world.ctx, [letter(world, "a"), letter(world, "b")])
    assert [type(outcome) for outcome in outcomes] == [CouldNotRun, CouldNotRun]
    assert stored(world) == ["a", "b"]


def test_what_arrives_during_a_batch_shares_the_next_and_survives_a_cancel():
    seen, started, go_on = [], threading.Event(), threading.Event()

    def handle(items):
        seen.append(list(items))
        started.set()
        go_on.wait(60)
        return [ValueError() if item == 3 else -item for item in items]

    async def requests():
        batches = Batcher("test", handle)
        first = batches.submit(1)
        await asyncio.to_thread(started.wait)
        cancelled, *rest = [batches.submit(item) for item in (2, 3, 4)]
        cancelled.cancel()
        go_on.set()
        return await asyncio.wait_for(asyncio.gather(first, *rest, return_exceptions=True), 60)

    one, three, four = asyncio.run(requests())
    assert (one, type(three), four) == (-1, ValueError, -4)
    assert seen == [[1], [2, 3, 4]]


def test_each_token_of_a_batch_gets_its_own_holder(world):
    ann, bob = world.token("ann", "approver"), world.token("bob", "approver")
    holders = credentials.find_callers(world.ctx, [bob, "unknown", ann, bob])
    assert [holder and holder.name for holder in holders] == ["bob", None, "ann", "bob"]


def test_concurrent_senders_each_get_their_own_reply_and_each_key_one_message(world):
    with served(world) as api, ThreadPoolExecutor(16) as pool:
        texts = [str(number // 2) for number in range(200)]
        replies = list(pool.map(lambda text: api.send("user", text, key=text), texts))
    assert [reply["payload"] for reply in replies] == texts
    assert sum(reply.status == 201 for reply in replies) == 100
    assert sorted(stored(world)) == sorted(set(texts))
