"""The page in a real browser. Every test also fails on any message in its console."""

import re

import pytest

from support import needs
from support.examples import example, write_examples
from support.media import detection, formats_in_turn, picture, sound
from support.messages import example_list
from support.records import frame, write_bytes, write_records
from support.tfds import write_robot
from support.viewer import widths

expect = needs.module("playwright.sync_api").expect

MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>'
FIRST_RED = """image => {
  const context = new OffscreenCanvas(1, 1).getContext("2d");
  context.drawImage(image, 0, 0);
  return context.getImageData(0, 0, 1, 1).data[0];
}"""


def test_the_gallery_shows_each_format_and_boxes_with_no_image(visit, tmp_path):
    page = visit(write_examples(tmp_path / "in", formats_in_turn()))
    expect(page.locator(".card")).to_have_count(5)
    assert widths(page.locator(".card img")) == [30] * 4
    expect(page.locator(".card").last).to_contain_text("No image is stored")
    expect(page.locator(".card").last.locator(".box")).to_have_text("cat")


def test_boxes_lie_where_their_coordinates_say(visit, tmp_path):
    row = detection(picture(), ("cat", 0.1, 0.25, 0.5, 0.9), ("inside out", 0.5, 0.5, 0.1, 0.6))
    page = visit(write_examples(tmp_path / "in", [row]))
    for holder in (".card", ".stills"):
        expect(page.locator(f"{holder} .box")).to_have_text("cat")
        image, box = (page.locator(f"{holder} {part}").bounding_box() for part in ("img", ".box"))
        assert image["width"] / image["height"] == pytest.approx(30 / 20, abs=0.01)
        assert [
            (box["x"] - image["x"]) / image["width"],
            (box["y"] - image["y"]) / image["height"],
            box["width"] / image["width"],
            box["height"] / image["height"],
        ] == pytest.approx([0.1, 0.25, 0.4, 0.65], abs=0.005)
        page.locator(holder).click()
    expect(page.locator("figcaption")).to_contain_text("inside out or not finite: 1")


def test_paging_jumping_and_filtering_a_table(visit, tmp_path):
    rows = [{"id": [number], "odd": [number % 2]} for number in range(130)]
    page = visit(write_examples(tmp_path / "in", rows))
    numbers = page.locator("tbody th")
    expect(page.locator("#count")).to_have_text("130 records")
    for key, span in (("Right", (60, 120)), ("Right", (120, 130)), ("Left", (60, 120))):
        page.keyboard.press(f"Arrow{key}")
        expect(numbers).to_have_text(list(map(str, range(*span))))

    page.get_by_label("Go to record").fill("77")
    page.keyboard.press("Enter")
    expect(page.locator("h2")).to_have_text("Record 77")
    page.keyboard.press("ArrowRight")
    expect(page).to_have_url(re.compile("#record=78$"))
    page.reload()
    expect(page.locator(".feature .values")).to_have_text(["78", "0"])
    page.keyboard.press("Escape")
    expect(numbers.first).to_have_text("60")

    page.get_by_label("Feature").select_option("odd")
    page.get_by_label("Value").fill("1")
    page.keyboard.press("Enter")
    expect(numbers).to_have_text(list(map(str, range(1, 120, 2))))
    page.get_by_label("Next page").click()
    expect(numbers).to_have_text(list(map(str, range(121, 130, 2))))
    page.get_by_label("Value").fill("2")
    page.keyboard.press("Enter")
    expect(page.locator(".notice h2")).to_have_text("No record matches")


def test_the_slider_moves_through_an_episodes_frames_and_actions(visit, tmp_path):
    page = visit(write_robot(tmp_path, {"train": (2,), "val": (3, 1, 5)}))
    page.get_by_label("Split").select_option("val")
    page.locator(".card").nth(2).click()
    action = page.locator(".track", has_text="steps/action")
    expect(action.locator("path")).to_have_count(2)
    for step in (3, 0):
        page.get_by_role("slider").fill(str(step))
        expect(action.locator(".keyed")).to_have_text(["2.0", f"{step}.0"])
        assert widths(page.locator(".player img")) == [8]
        assert page.locator(".player img").evaluate(FIRST_RED) == 20 + step
    expect(page.locator(".track", has_text="state").locator(".keyed")).to_have_text(["2.0", "0.0"])


def test_markup_in_keys_values_labels_and_file_names_stays_text(visit, tmp_path):
    row = detection(picture(), (MARKUP, 0.1, 0.1, 0.5, 0.5)) | {MARKUP: [MARKUP]}
    page = visit(write_examples(tmp_path / "<img src=x>", [row]))
    for control, holder in (
        ("Records", ".box"),
        ("Table", "tbody"),
        ("0", ".features"),
        ("Overview", ".statistics"),
    ):
        page.get_by_role("link", name=control, exact=True).click()
        expect(page.locator(holder)).to_contain_text(MARKUP)
        expect(page.locator("body script, img[src=x]")).to_have_count(0)
    expect(page).to_have_title("<img src=x> · tfr view")


def test_integers_stay_exact_and_nan_stays_visible(visit, tmp_path):
    wave = [float("nan"), *map(float, range(5000)), float("-inf")]
    row = {"big": [2**63 - 1, -(2**63)], "odd": [float("nan"), 0.1], "wave": wave}
    page = visit(write_examples(tmp_path / "in", [row]))
    exact = ["9223372036854775807", "-9223372036854775808", "NaN", "0.1"]
    expect(page.locator("tbody")).to_contain_text(re.compile(".*".join(exact)))
    page.locator("tbody a").click()
    expect(page.locator(".values > .numbers span")).to_have_text(exact)
    expect(page.locator(".plot span")).to_have_text(["4999.0", "0.0", "2 NaN or infinite"])
    page.get_by_role("link", name="Overview").click()
    expect(page.locator(".statistic").first).to_contain_text(exact[0])


def test_audio_can_be_played(visit, tmp_path):
    page = visit(write_examples(tmp_path / "in", [{"clip": [sound(0.5)]}]), "#record=0")
    expect(page.locator("audio")).to_have_js_property("duration", 0.5)


def test_nested_messages_are_a_tree(visit, tmp_path):
    listed = example_list([example({"a": [1], "b": ["deep"]})] * 2, example({"query": ["q"]}))
    page = visit(write_records(tmp_path / "in", [listed]), "#record=0")
    deep = page.locator(".branch .branch .item").first
    expect(deep).to_have_text("deep")
    page.locator("summary", has_text="examples").click()
    expect(deep).to_be_hidden()


def test_the_overview_shows_damage_and_leads_to_a_filter(visit, tmp_path):
    payloads = [example({"kind": ["ab"[n % 2]], "x": [n / 2]}) for n in range(41)]
    page = visit(write_bytes(tmp_path / "in", frame(*payloads)[:-3]))
    page.get_by_role("link", name="Damage in 1 place").click()
    expect(page.locator(".alert li")).to_contain_text("record 40")
    expect(page.locator(".histogram i")).to_have_count(20)
    page.locator(".bar", has_text="b").click()
    expect(page.locator("tbody th")).to_have_text(list(map(str, range(1, 40, 2))))


def test_an_empty_file_says_so(visit, tmp_path):
    page = visit(write_bytes(tmp_path / "in", b""))
    expect(page.locator(".notice h2")).to_have_text("No intact records here")
    expect(page.locator("#count")).to_have_text("0 records")
