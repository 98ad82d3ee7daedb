"""What a replaced file keeps, and what is on disk when."""

import errno
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tfrkit._errors import UsageError
from tfrkit._storage.outputs import Output, OutputFolder

from support import posix
from support.command import TFR
from support.records import frame, write_bytes

# Each kind of output, and one file that it makes.
KINDS = {"out": "out", "out@2": "out-00001-of-00002", "out/": "out/a"}


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def begin(name):
    if name.endswith("/"):
        output = OutputFolder(name, overwrite=True)
        output.open("a").write(b"new")
    else:
        output = Output(name, overwrite=True)
        output.open((output.shard_count or 1) - 1).write(b"new")
    return output


def link(name, target):
    Path(name).parent.mkdir(exist_ok=True)
    os.symlink(Path(target).absolute(), name)


def mode(path):
    return os.stat(path).st_mode & 0o777


@posix.modes
@pytest.mark.parametrize("old", [0o600, 0o400, 0o664])
@pytest.mark.parametrize("name", KINDS)
def test_replaced_file_keeps_its_mode_and_is_never_more_readable(name, old):
    os.chmod(write_bytes(KINDS[name], b"old"), old)
    with begin(name):
        assert {mode(path) & 0o077 for path in Path().rglob("*") if path.is_file()} == {old & 0o077}
    assert (mode(KINDS[name]), Path(KINDS[name]).read_bytes()) == (old, b"new")


@posix.modes
def test_set_of_another_size_keeps_the_mode():
    os.chmod(write_bytes("out-00000-of-00001", b"old"), 0o600)
    begin("out@2").commit()
    assert [mode(name) for name in os.listdir()] == [0o600, 0o600]


@posix.links
@pytest.mark.parametrize("exists", [True, False])
@pytest.mark.parametrize("name", KINDS)
def test_link_stays_and_its_target_is_replaced(name, exists):
    write_bytes("far/.target.idx", b"0 19\n")
    if exists:
        write_bytes("far/target", b"old")
    link(KINDS[name], "far/target")
    begin(name).commit()
    assert os.path.islink(KINDS[name])
    assert (os.listdir("far"), Path("far/target").read_bytes()) == (["target"], b"new")


@posix.links
def test_link_may_lead_to_another_disk(monkeypatch):
    def replace_within_a_disk(source, target, replace=os.replace):
        if ("far" in Path(source).parts) != ("far" in Path(target).parts):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace_within_a_disk)
    os.chmod(write_bytes("far/target", b"old"), 0o400)
    link("out/a", "far/target")
    begin("out/").commit()
    assert (os.listdir("far"), os.listdir("out"), mode("out/a")) == (["target"], ["a"], 0o400)
    assert Path("far/target").read_bytes() == b"new"


@posix.links
def test_shards_that_link_to_one_file_are_refused():
    write_bytes("out-00000-of-00002", b"old")
    link("out-00001-of-00002", "out-00000-of-00002")
    with pytest.raises(UsageError, match="are one file"):
        begin("out@2").commit()
    assert [Path(name).read_bytes() for name in os.listdir()] == [b"old", b"old"]


@posix.only("Windows cannot sync a folder")
@pytest.mark.parametrize("name", [*KINDS, "out@40"])
def test_bytes_reach_the_disk_before_their_name_and_the_name_before_the_end(monkeypatch, name):
    final, synced = Path(KINDS.get(name, "out-00039-of-00040")), set()
    monkeypatch.setattr(os, "fsync", lambda fd: synced.add((os.fstat(fd).st_ino, final.exists())))
    begin(name).commit()
    assert {(final.stat().st_ino, False), (os.stat(".").st_ino, True)} <= synced


def start_copy_of_a_pipe(hangup):
    """Returns once the command waits for more input, with its temporary files made."""
    os.mkdir("scratch")
    process = subprocess.Popen(
        [TFR, "reshard", "-", "-o", "new/out@2", "--shuffle"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, "TMPDIR": os.path.abspath("scratch")},
        preexec_fn=lambda: signal.signal(signal.SIGHUP, hangup),
    )
    process.stdin.write(frame(b"a") * 10_000)
    process.stdin.flush()
    deadline = time.monotonic() + 60
    while not os.path.exists("new") and time.monotonic() < deadline:
        time.sleep(0.02)
    assert os.path.exists("new")
    return process


@posix.signals
@pytest.mark.parametrize(("name", "status"), [("SIGTERM", 143), ("SIGHUP", 129)])
def test_signal_ends_a_command_and_leaves_nothing(name, status):
    with start_copy_of_a_pipe(signal.SIG_DFL) as process:
        process.send_signal(getattr(signal, name))
        process.send_signal(getattr(signal, name))
        assert (process.wait(60), process.stderr.read()) == (status, b"")
    assert [path.name for path in Path().rglob("*")] == ["scratch"]


@posix.signals
def test_command_under_nohup_outlasts_a_hangup():
    with start_copy_of_a_pipe(signal.SIG_IGN) as process:
        process.send_signal(signal.SIGHUP)
    assert (process.returncode, len(os.listdir("new"))) == (0, 2)
