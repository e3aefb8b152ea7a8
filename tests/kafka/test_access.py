"""Reaching a broker: addresses, properties, TLS, SASL and ACLs."""

import socket
import time

import pytest

HALF = ("--threshold", 0.5)


def properties(**values):
    return [
        word for key, value in values.items() for word in ("-X", f"{key.replace('_', '.')}={value}")
    ]


def secured(kafka, user="alice", password=None, mechanism="PLAIN"):
    return [
        "-b",
        kafka.listeners["SASL_SSL"],
        *properties(
            security_protocol="SASL_SSL",
            ssl_ca_location=kafka.folder / "ca.pem",
            sasl_mechanism=mechanism,
            sasl_username=user,
            sasl_password=password or f"{user}-secret",
        ),
    ]


def test_each_way_of_not_getting_in_is_named_within_seconds(weir, kafka, job):
    with socket.socket() as closed, socket.create_server(("127.0.0.1", 0)) as silent:
        closed.bind(("127.0.0.1", 0))
        refusing, mute = (f"127.0.0.1:{s.getsockname()[1]}" for s in (closed, silent))
        tls = kafka.listeners["SSL"]
        cases = [
            (["-b", refusing], [refusing, "refused"]),
            (["-b", mute], [mute]),
            (["-b", tls], [tls, "security.protocol"]),
            (["-b", tls, "-X", "security.protocol=SSL"], [tls, "certificate"]),
            (secured(kafka, password="hunter2"), ["credentials were refused"]),
            ([*secured(kafka, password="hunter2"), "-X", "debug=all"], ["credentials"]),
        ]
        began = time.monotonic()
        runs = [
            weir.start(*args, "-G", job.group, f"kafka:{job.events}", *HALF) for args, _ in cases
        ]
        for live, (_, words) in zip(runs, cases):
            log = live.finish(exit=3).stderr
            assert all(word in log.splitlines()[-1] for word in words), log
            assert "hunter2" not in log
        assert time.monotonic() - began < 20


def test_tls_and_sasl_work_from_flags_and_from_a_file(weir, kafka, job):
    kafka.produce(job.events, [{"id": 1, "score": 0.9}])
    source = (f"kafka:{job.events}", *HALF, "-e")
    trust = properties(security_protocol="SSL", ssl_ca_location=kafka.folder / "ca.pem")
    assert weir("-b", kafka.listeners["SSL"], *trust, *source).decisions == ["flag"]

    _, address, *flags = secured(kafka)
    lines = [f"\ufeffbootstrap.servers = {address}", "# a comment", "", *flags[1::2]]
    path = weir.write("kafka.conf", "\r\n".join([*lines, f"group.id={job.group}"]))
    weir("-F", path, *source, "--output", f"kafka:{job.output}", "--horizon", "1d")
    assert len(kafka.records(job.output)) == 1


def test_scram_works_or_blames_the_library(weir, kafka, job):
    args = (*secured(kafka, mechanism="SCRAM-SHA-256"), f"kafka:{job.events}", *HALF, "-e")
    run = weir(*args, exit=None)
    assert run.code == 0 or (run.code == 3 and "older than 2.6.1" in run.stderr), run.stderr


@pytest.mark.parametrize(
    "line, cause",
    [
        ("sasl.password:hunter2", "KEY=VALUE"),
        ("sasl.password hunter2==", "KEY=VALUE"),
        ("sasl.pasword=hunter2", "sasl.pasword"),
        ("security.protocol=hunter2", "security.protocol"),
        ('sasl.jaas.config=x required password="hunter2";', "sasl.jaas.config"),
    ],
)
def test_a_bad_property_is_refused_without_its_value(weir, kafka, line, cause):
    for given in ("-X", line), ("-F", weir.write("kafka.conf", line)):
        log = weir("-b", kafka.address, *given, "kafka:any", *HALF, exit=2).stderr
        assert cause in log and "hunter2" not in log


def test_a_missing_topic_is_named_and_not_created(weir, kafka, job):
    missing = kafka.name("missing")
    for topics in [f"kafka:{missing}"], [f"kafka:{job.events}", "--labels", f"kafka:{missing}"]:
        log = weir(*job.member, *topics, *HALF, exit=3).stderr
        assert missing in log and "does not exist" in log
    assert not {missing, job.ledger} & kafka.topics()


def test_without_a_group_the_right_to_read_the_topic_is_enough(weir, kafka, job):
    kafka.produce(job.events, [{"score": 0.9}])
    kafka.allow("bob", "topic", job.events, "read")
    run = weir(*secured(kafka, "bob"), f"kafka:{job.events}", *HALF, "-e")
    assert (run.decisions, run.stderr) == (["flag"], "")


def test_each_acl_of_the_manual_is_named_when_missing_and_together_they_suffice(weir, kafka, job):
    kafka.produce(job.events, [{"id": 1, "score": 0.9}])
    args = (*secured(kafka, "bob"), *job.plain[2:], "--horizon", "1d", *HALF, "-e")
    own = f"weir.{job.group}."
    kafka.allow("bob", "group", own, "read")
    for resource, name, operations in [
        ("topic", job.events, ["read"]),
        ("topic", own, ["create", "read", "write", "delete", "describe-configs"]),
        ("topic", job.output, ["write", "describe-configs"]),
        ("group", job.group, ["read"]),
        ("transactional-id", own, ["write"]),
    ]:
        log = weir(*args, exit=3).stderr.splitlines()[-1]
        assert name in log and "not authorized" in log, log
        kafka.allow("bob", resource, name, *operations)
    assert "warning" not in weir(*args).stderr
    assert len(kafka.records(job.output)) == 1
