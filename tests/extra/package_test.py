"""The Debian package, unpacked: it installs nothing on this machine."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_the_package_is_whole(weir):
    package = ROOT / weir.run([ROOT / "dev", "package"], timeout=600).text.strip()
    depends = weir.run(["dpkg-deb", "--field", package, "Depends"]).text.strip()
    assert "librdkafka1" in depends and "libmicrohttpd12" in depends
    weir.run(["dpkg-checkbuilddeps", "-d", depends, "/dev/null"])

    weir.run(["dpkg-deb", "--extract", package, "."])
    usr = weir.folder / "usr"
    for name in "man/man1/weir.1", "bash-completion/completions/weir", "doc/weir/copyright":
        assert (usr / "share" / name).stat().st_size
    assert "ExecStart=weir " in (usr / "lib/systemd/system/weir@.service").read_text()
    command = [usr / "bin/weir", "--config", usr / "share/doc/weir/examples/pipe.yaml"]
    assert weir.run(command, stdin=[{"score": 0.9}]).decisions == ["flag"]
