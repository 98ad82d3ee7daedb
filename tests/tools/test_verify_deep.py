import io
import json
import sys
import wave
import zlib

import numpy as np
import pytest

import tfrkit
from tfrkit._content.images import BadImage, ImageDecoder
from tfrkit._tools.verify.media import _is_whole_jpeg

from support import needs, tfds
from support.examples import example, sequence_example, write_examples
from support.in_process import tfr
from support.records import write_records

PIXELS = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)
JPEG, PNG = tfds.encoded(PIXELS, "JPEG"), tfds.encoded(PIXELS)
TONE = (9000 * np.sin(np.arange(32_000) / 9) + PIXELS.ravel()[np.arange(32_000) % 999]).astype(
    "<i2"
)
TENSOR = tfrkit.serialize_tensor(np.arange(60, dtype=np.float32).reshape(6, 10))
DETECTION = {
    "image/encoded": [JPEG],
    "image/format": [b"jpg"],
    "image/height": [24],
    "image/width": [32],
    "image/object/class/label": [3, 4],
    **{f"image/object/bbox/{side}": [0.0, 0.25] for side in ("xmin", "ymin")},
    **{f"image/object/bbox/{side}": [0.5, 1.001] for side in ("xmax", "ymax")},
}


def found(path, **keywords):
    return [(fault.record, fault.cause) for fault in tfrkit.verify(path, **keywords).faults]


def wav(rate=16_000):
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, rate, 0, "NONE", ""))
        sound.writeframes(TONE.tobytes())
    return file.getvalue()


def compressed(path, codec):
    av = needs.module("av")
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, rate=16_000, layout="mono")
        frame = av.AudioFrame.from_ndarray(TONE[None], layout="mono")
        frame.sample_rate, frame.pts = 16_000, 0
        file.mux([*stream.encode(frame), *stream.encode()])
    return path.read_bytes()


def test_one_cut_jpeg_among_many_is_named_by_file_record_and_feature(tmp_path):
    rows = [{"photo": [JPEG[:-200] if at == 617 else JPEG]} for at in range(1000)]
    path = write_examples(tmp_path / "a", rows)
    assert tfr("verify", path).status == 0
    result = tfr("verify", "--deep", path)
    fault, summary, _ = result.out.splitlines()
    assert result.status == 1
    assert fault.startswith(f"{path.as_posix()}: record 617 at byte ")
    assert "feature 'photo' holds an image that does not decode" in fault
    assert summary.endswith("and decoded 999 values: 1 fault in 1 file.")


@pytest.mark.parametrize("progressive", [False, True])
def test_the_jpeg_shortcut_passes_only_what_decodes_in_full(progressive):
    whole = tfds.encoded(PIXELS, "JPEG", progressive=progressive)
    assert _is_whole_jpeg(whole)
    for at in range(2, len(whole), 7):
        for data in (whole[:at], whole[:at] + whole[at + 9 :]):
            try:
                ImageDecoder(channels=3).decode(data)
            except BadImage:
                assert not _is_whole_jpeg(data), at


@pytest.mark.parametrize(
    "whole",
    [PNG, TENSOR, wav(), *(tfds.encoded(PIXELS, each) for each in ("GIF", "BMP", "WEBP"))],
    ids=lambda data: data[:4].hex() + str(len(data)),
)
def test_a_cut_value_is_a_fault_even_with_no_whole_one_beside_it(tmp_path, whole):
    path = write_examples(tmp_path / "a", [{"x": [whole], "y": [whole[: len(whole) // 2]]}])
    report = tfrkit.verify(path, deep=True)
    assert ([fault.cause[:11] for fault in report.faults], report.decoded) == (["feature 'y'"], 1)


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [
        ("flac", "flac"),
        ("mp3", "mp3"),
        ("ogg", "libopus"),
        ("m4a", "aac"),
        ("wav", "pcm_f32le"),
        ("aiff", "pcm_s16be"),
    ],
)
def test_compressed_sound_passes_whole_and_fails_cut(tmp_path, suffix, codec):
    data = compressed(tmp_path / f"tone.{suffix}", codec)
    path = write_examples(tmp_path / "a", [{"x": [data, data[: len(data) * 2 // 3]]}])
    ((_, cause),) = found(path, deep=True)
    assert cause.startswith("feature 'x' (value 1) holds ")


@pytest.mark.parametrize("stranger", [b"", b"<html>Not found</html>", JPEG[40:]], ids=len)
def test_a_value_that_is_no_image_among_images_is_a_fault(tmp_path, stranger):
    path = write_examples(tmp_path / "a", [{"x": [value]} for value in (PNG, stranger, JPEG)])
    cause = f"feature 'x' holds {len(stranger):,} bytes unlike its other values, which are images"
    assert found(path, deep=True) == [(1, cause)]


def test_raw_pixels_of_another_size_than_stated_are_a_fault(tmp_path):
    rows = [{"raw": [PIXELS[:n].tobytes()], "height": [24], "width": [32]} for n in (24, 24, 23)]
    assert [at for at, _ in found(write_examples(tmp_path / "a", rows), deep=True)] == [2]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"image/height": [32], "image/width": [24]}, "JPEG 32x24, but 'image/width' and"),
        ({"image/encoded": [PNG]}, "holds PNG, but 'image/format' says JPEG"),
        ({"image/encoded": [b"photo.jpg"]}, "is said to hold JPEG"),
        ({"image/object/bbox/xmax": [0.5]}, "four lists of numbers of one length"),
        ({"image/object/bbox/xmax": [0.5, 0.125]}, "inside out or not a number: box 1"),
        ({"image/object/bbox/ymin": [float("nan"), 0.0]}, "inside out or not a number: box 0"),
        ({"image/object/bbox/ymax": [12.0, 20.0]}, "not within 0 to 1"),
        ({"image/object/class/label": [3]}, "has a length of 1, but the boxes have 2"),
    ],
)
def test_a_detection_record_is_held_to_what_it_states(tmp_path, change, words):
    path = write_examples(tmp_path / "a", [DETECTION, DETECTION | change])
    ((record, cause),) = found(path, deep=True)
    assert (record, words in cause) == (1, True), cause


def test_frames_of_a_sequence_are_held_to_its_context(tmp_path):
    frames = [[JPEG], [tfds.encoded(PIXELS[:8], "JPEG")]]
    record = sequence_example(
        {"image/height": [24], "image/width": [32]}, {"image/encoded": frames}
    )
    ((_, cause),) = found(write_records(tmp_path / "a", [record]), deep=True)
    assert "holds JPEG 32x8" in cause


def test_records_around_one_that_does_not_decode_are_still_checked(tmp_path):
    good, cut = example({"x": [JPEG]}), example({"x": [JPEG[:700]]})
    path = write_records(tmp_path / "a", [good, good, b"\x0a\xff\xff", cut, good])
    assert [at for at, _ in found(path, deep=True)] == [2, 3]


def test_faults_past_the_limit_are_counted(tmp_path):
    path = write_examples(tmp_path / "a", [{"x": [TENSOR[:-1]]}] * 1003)
    assert found(path, deep=True)[1000:] == [(None, "3 more faults in what its features hold")]


def test_what_was_not_decoded_is_said(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    tiff = write_examples(tmp_path / "a", [{"x": [tfds.encoded(PIXELS, "TIFF")]}])
    flac = write_examples(tmp_path / "b", [{"x": [b"fLaC\0" + bytes(50)] * 2}])
    result = tfr("verify", "--deep", tiff)
    assert (result.status, "Not checked: 1 value of TIFF" in result.out) == (0, True)
    result = tfr("verify", "--deep", "--json", flac)
    assert result.status == 2
    assert json.loads(result.out)["undecoded"] == [{"format": "FLAC", "extra": "video", "count": 2}]


@pytest.mark.filterwarnings("ignore:these records are protobuf messages")
def test_the_corpus_is_sound_in_depth(corpus):
    paths = [row["path"] for row in needs.manifest() if row["container"] == "tfrecord"]
    for path in (*paths, corpus / "tfds/bridge_dataset"):
        assert found(path, deep=True) == [], path


@pytest.mark.parametrize(
    ("declared", "good", "bad", "is_deep"),
    [
        (tfds.tensor("float32", 2), [1.0, 2.0], [1.0], False),
        (tfds.tensor("float32", 2), [1.0, 2.0], [1, 2], False),
        (tfds.tensor("int32"), [1], None, False),
        (tfds.tensor("float64", 2, encoding="bytes"), [bytes(16)], [bytes(8)], False),
        (tfds.label(3), [-1], [3], False),
        (tfds.image(24, None, 3), [JPEG], [tfds.encoded(PIXELS[:9])], False),
        (tfds.image(None, None, 3), [JPEG], [b"photo.jpg"], False),
        (tfds.image(24, 32, 3), [PNG], [PNG[:-99]], True),
        (tfds.tensor("uint8", 4, encoding="zlib"), [zlib.compress(bytes(4))], [b"x"], True),
        (tfds.sequence(tfds.box()), [0.0, 0.0, 1.0, 1.0], [0.5, 0.0, 0.25, 1.0], True),
        (tfds.audio(16_000, fileFormat="wav", lazyDecode=True), [wav()], [wav(8000)], True),
    ],
    ids=lambda _: "",
)
def test_a_tfds_folder_is_held_to_its_features(tmp_path, declared, good, bad, is_deep):
    rows = [{"x": good, "id": [0]}, {"x": bad, "id": [1]} if bad else {"id": [1]}]
    folder = tfds.write_tfds(tmp_path, {"x": declared, "id": tfds.tensor("int64")}, rows)
    ((record, cause),) = found(folder, deep=True)
    assert (record, cause[:11]) == (1, "feature 'x'")
    assert found(folder) == ([] if is_deep else [(record, cause)])
    assert found(folder, record="raw") == []


def test_each_of_several_folders_is_held_to_its_own_features(tmp_path):
    kinds = {"d": "int64", "d2": "float32"}
    folders = [
        tfds.write_tfds(tmp_path / name, {"x": tfds.tensor(kind)}, [{"x": [1]}])
        for name, kind in kinds.items()
    ]
    (fault,) = tfrkit.verify(folders).faults
    assert fault.path.startswith(folders[1].as_posix())


def test_a_broken_features_file_is_a_fault(tmp_path):
    (tfds.write_robot(tmp_path) / "features.json").write_text("{")
    report = tfrkit.verify(tmp_path)
    assert [fault.path for fault in report.faults] == [(tmp_path / "features.json").as_posix()]
    assert report.records == 4


def test_a_stale_step_index_is_a_fault(tmp_path):
    assert tfr("index", tfds.write_robot(tmp_path)).status == 0
    assert found(tmp_path) == []
    tfds.write_robot(tmp_path, lengths=(1, 3, 4, 5))
    for path in tmp_path.glob("*-of-00001.idx"):
        path.unlink()
    ((_, cause),) = found(tmp_path)
    assert "stale" in cause


def test_an_empty_shard_is_named_and_is_a_fault_only_if_records_are_listed(tmp_path):
    first, second = sorted(tfds.write_robot(tmp_path, lengths=[2], shards=2).glob("*-of-*"))
    result = tfr("verify", tmp_path)
    assert (result.status, result.out.splitlines()[0]) == (
        0,
        f"{second.as_posix()}: holds no records",
    )
    first.write_bytes(b"")
    report = tfrkit.verify(tmp_path)
    assert (report.empty, len(report.faults)) == ((first.as_posix(), second.as_posix()), 1)
