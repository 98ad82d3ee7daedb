import os
import select
import signal
import subprocess
import sys

import pytest

from support import posix
from support.command import TFR, hear_ctrl_c, tfr
from support.examples import Empty, example, write_examples
from support.records import frame, write_records

ROWS = [{"a": [n], "b/x": [n / 2], "b/y": ["text"]} for n in range(5)]


@pytest.fixture
def data(tmp_path):
    return write_examples(tmp_path / "data", ROWS)


@pytest.fixture
def endless():
    """`tfr` on a pipe that has one record and is never closed."""
    started = []

    def start(*arguments):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        started.append(
            subprocess.Popen([TFR, *arguments], bufsize=0, preexec_fn=hear_ctrl_c, **pipes)
        )
        started[0].stdin.write(frame(example({"a": [1]})))
        return started[0]

    yield start
    started[0].kill()
    started[0].communicate()


def test_nested_and_flat_forms_are_those_of_tfreader(tmp_path):
    row = {"b": [b"\xff\x00\x83", "é"], "e": Empty("float"), "f": [0.0], "i": [-1], "none": None}
    path = write_examples(tmp_path / "data", [row, {}])
    assert tfr(path).out == (
        '{"features":{"feature":{"b":{"bytesList":{"value":["/wCD","é"]}},'
        '"e":{"floatList":{"value":[]}},"f":{"floatList":{"value":[0.0]}},'
        '"i":{"int64List":{"value":[-1]}}}}}\n{"features":{"feature":{}}}\n'
    )
    assert tfr("-f", path).out == '{"b":["/wCD","é"],"e":[],"f":[0.0],"i":[-1]}\n{}\n'


@pytest.mark.parametrize(
    "line",
    [
        "-c -f -n 2 -r example",
        "--check-crc32 --flat --number 2 --record example",
        "-cf -n2",
        "--number=2 --flat",
        "cat -f -n 2",
    ],
)
def test_tfreader_command_lines_work_on_files_and_stdin(data, line):
    assert tfr(*line.split(), data).lines == ROWS[:2]
    assert tfr(*line.split(), stdin=data.read_bytes()).lines == ROWS[:2]


def test_skip_and_number_count_across_files_in_order(data):
    assert tfr("-f", "--skip", 4, "-n", 3, data, data).lines == [ROWS[4], *ROWS[:2]]
    assert tfr("-f", "--skip", 3, stdin=data.read_bytes()).lines == ROWS[3:]
    assert tfr("-n", 0, data).out == tfr("--skip", 9, data).out == ""


def test_select_takes_names_and_globs_and_reports_a_miss(data):
    result = tfr("-f", "-n", 1, "--select", "b/*", "--select", "nothing", data)
    assert (result.status, result.lines) == (0, [{"b/x": [0.0], "b/y": ["text"]}])
    assert "'nothing' matched nothing" in result.err


def test_select_takes_a_name_that_looks_like_a_glob(tmp_path):
    path = write_examples(tmp_path / "data", [{"a[0]": [1], "b": [2]}])
    assert tfr("-f", "--select", "a[0]", path).lines == [{"a[0]": [1]}]


def test_command_wins_over_a_file_of_its_name(tmp_path):
    write_examples(tmp_path / "count", ROWS)
    assert tfr("count", cwd=tmp_path).out == "0\n"
    for line in (["-f", "count"], ["cat", "count", "-f"], ["./count", "-f"]):
        assert tfr(*line, cwd=tmp_path).lines == ROWS


@posix.shell
def test_process_substitution_is_read(data):
    line = '"$0" count <(cat "$1") <(gzip -c "$1")'
    assert subprocess.check_output(["bash", "-c", line, TFR, data]) == b"10\n"


def test_count_by_file_ends_with_the_total(data, tmp_path):
    empty = write_records(tmp_path / "empty", [])
    assert (
        tfr("count", "--by-file", data, empty).out
        == f"5\t{data.as_posix()}\n0\t{empty.as_posix()}\n5\n"
    )


def test_large_file_comes_out_in_order(tmp_path):
    rows = [{"n": [n], "pad": ["x" * 3000]} for n in range(4000)]
    assert tfr("-f", write_examples(tmp_path / "data", rows)).lines == rows


def test_first_record_of_an_endless_pipe_comes_at_once(endless):
    process = endless("-f", "-n", "1")
    assert (process.wait(60), process.stdout.read()) == (0, b'{"a":[1]}\n')


@posix.signals
def test_records_of_a_slow_pipe_come_as_they_arrive_and_ctrl_c_ends_it(endless):
    process = endless("-f")
    for _ in range(3):
        assert process.stdout.readline() == b'{"a":[1]}\n'
        process.stdin.write(frame(example({"a": [1]})))
    process.send_signal(signal.SIGINT)
    assert (process.wait(60), process.stderr.read()) == (130, b"")


@pytest.mark.parametrize("line", [["verify", "cut"], ["diff", "whole", "other"]])
def test_closed_output_does_not_hide_a_verdict(tmp_path, line):
    (tmp_path / "cut").write_bytes(frame(b"payload")[:-1])
    write_examples(tmp_path / "whole", [{"a": [1]}])
    write_examples(tmp_path / "other", [{"a": [2]}])
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([TFR, *line], stdout=writing, stderr=subprocess.PIPE, cwd=tmp_path)
    os.close(writing)
    assert (done.stderr, done.returncode) == (b"", 1)


def test_closed_output_is_a_quiet_success(tmp_path):
    path = write_examples(tmp_path / "data", [{"a": ["x" * 1000]}] * 9000)
    process = subprocess.Popen([TFR, path], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdout.read(10)
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_full_output_exits_4(data):
    with open("/dev/full", "wb") as full:
        done = subprocess.run([TFR, data], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr.count(b"\n")) == (4, 1)


@posix.terminals
@pytest.mark.parametrize("line", [[], ["count"], ["-f"]])
def test_terminal_as_input_prints_help(line):
    ours, theirs = os.openpty()
    done = subprocess.run([TFR, *line], stdin=theirs, capture_output=True)
    os.close(ours), os.close(theirs)
    assert done.returncode == 2
    assert b"Usage: tfr" in done.stdout + done.stderr


@pytest.mark.parametrize("line", ["-r nothing", "-n -1", "--max-damaged much", "--unknown"])
def test_wrong_usage_exits_2(data, line):
    result = tfr(*line.split(), data)
    assert (result.status, result.out) == (2, "")


def test_help_and_version():
    assert all(word in tfr("-h").out for word in ("--flat", "--check-crc32", "reshard"))
    assert tfr("--version").out.startswith("tfr 0.")


def test_escape_sequences_in_a_name_do_not_reach_the_terminal(tmp_path):
    assert "\x1b" not in tfr(tmp_path / "\x1b[2Jmissing").err


@pytest.mark.parametrize("line", [["-n", "1"], ["count"]])
def test_local_file_needs_no_heavy_import(data, line):
    traced = [sys.executable, "-X", "importtime", TFR, *line, data]
    imports = subprocess.run(traced, capture_output=True, text=True, check=True).stderr
    names = {row.split("|")[-1].strip().split(".")[0] for row in imports.splitlines()}
    assert "tfrkit" in names
    assert not names & {"numpy", "pyarrow", "fsspec", "rich", "google"}


@posix.terminals
def test_long_job_draws_a_bar_on_a_terminal():
    ours, theirs = os.openpty()
    environment = os.environ | {"TERM": "xterm"}
    process = subprocess.Popen(
        [TFR, "count"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=theirs,
        env=environment,
    )
    drawn = b""
    while b"Counting" not in drawn and select.select([ours], [], [], 60)[0]:
        drawn += os.read(ours, 4096)
    assert process.communicate(frame(b"x"))[0] == b"1\n"
    os.close(ours), os.close(theirs)
    assert b"Counting" in drawn


def test_shell_completes_commands_and_flags():
    def complete(words):
        asked = {"_TFR_COMPLETE": "bash_complete", "COMP_WORDS": words}
        return tfr(env=os.environ | asked | {"COMP_CWORD": str(len(words.split()) - 1)}).out

    assert complete("tfr cou") == "plain,count\n"
    assert complete("tfr count --by") == "plain,--by-file\n"
    assert complete("tfr show -r seq") == "plain,sequence_example\n"
    assert "plain,--flat" in complete("tfr --fl")
    assert complete("tfr -f dat") == complete("tfr dat") == "file,dat\n"


@posix.shell
@pytest.mark.parametrize(
    ("line", "status", "out"),
    [("count <&-", 4, b""), ('count "$1" >&-', 4, b""), ('count "$1" 2>&-', 0, b"5\n")],
)
def test_closed_standard_stream_is_no_crash(data, line, status, out):
    done = subprocess.run(["bash", "-c", f'"$0" {line}', TFR, data], capture_output=True)
    assert (done.returncode, done.stdout, b"Traceback" in done.stderr) == (status, out, False)


@posix.names
def test_selected_name_must_be_text(data):
    assert tfr("--select", os.fsdecode(b"\xff"), data).status == 2
