import pytest

from labwright.contracts import subjects
from labwright.contracts.lifecycle import InboxRead
from labwright.infra import provision, streams
from labwright.infra.errors import Mendable
from labwright.infra.log import Log, open_log
from labwright.infra.provision import LOG
from tests.deployment.parts import Nats

pytestmark = pytest.mark.deployment
ANSWER = InboxRead(guidance=())


@pytest.fixture
async def connect(nats, monkeypatch):
    def connected(user, **changes):
        for name, value in (nats.env_of(user) | changes).items():
            monkeypatch.setenv(name, value)
        return streams.connect(nats.url)

    connected("operator")
    async with open_log(nats.url):
        monkeypatch.setattr(streams, "FIRST_WAIT_SECONDS", 0.3)
        yield connected


@pytest.mark.parametrize(
    ("user", "own", "others"),
    [
        (
            "critic",
            subjects.answer("r", "critic", "a"),
            [subjects.answer("r", "scheduler", "a"), subjects.finished("r"), subjects.guidance("r")],
        ),
        (
            "scheduler",
            subjects.ledger("r", "job_seconds"),
            [subjects.ledger("r", "dollars"), subjects.learned("p", "x")],
        ),
        (
            "submitter",
            subjects.PROBLEMS,
            [subjects.started("r"), subjects.control("r", "user"), "$O.labwright.M.x"],
        ),
        ("node", None, [subjects.answer("r", "scheduler", "a"), subjects.PROBLEMS]),
    ],
)
async def test_a_user_may_publish_only_its_own_events_and_erase_none(connect, user, own, others):
    async with connect(user) as connection:
        log = Log(connection)
        assert own is None or await log.once(own, ANSWER)
        for subject in others:
            with pytest.raises(Mendable, match="may not do that"):
                await log.once(subject, ANSWER)
        with pytest.raises(Mendable, match="may not do that"):
            await connection.purge(LOG, subjects.everything("r"))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"LABWRIGHT_NATS_PASSWORD": "wrong"}, "Authorization"), ({"LABWRIGHT_NATS_CA": ""}, "certificate")],
)
async def test_a_wrong_password_or_an_unknown_authority_is_named(connect, changes, cause):
    with pytest.raises(Mendable, match=cause):
        async with connect("critic", **changes):
            pass


async def test_a_server_that_is_too_old_for_a_cluster_is_refused(nats, monkeypatch):
    for name, value in (nats.env_of("operator") | {"LABWRIGHT_NATS_REPLICAS": "3"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(provision, "OLDEST_FOR_CLUSTERS", (99, 0))
    with pytest.raises(Mendable, match="a cluster needs NATS"):
        async with open_log(nats.url):
            pass


async def test_a_cluster_keeps_three_copies_and_the_conductor_adds_missing_ones(tmp_path, monkeypatch):
    with Nats(tmp_path, 3).running() as nats:
        for name, value in (nats.env_of("conductor") | {"LABWRIGHT_NATS_REPLICAS": "1"}).items():
            monkeypatch.setenv(name, value)
        async with open_log(nats.url) as log:
            monkeypatch.setenv("LABWRIGHT_NATS_REPLICAS", "3")
            await provision.add_copies(log.streams)
            infos = [await log.jetstream.stream_info(each.name) for each in provision.wanted()]
            assert {each.config.num_replicas for each in infos} == {3}
            monkeypatch.delenv("LABWRIGHT_NATS_REPLICAS")
            assert provision._replicas(log.streams) == 3
