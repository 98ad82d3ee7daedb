"""Finding records in a real browser."""

import pytest

from support import needs
from support.examples import write_examples
from support.media import picture
from support.messages import number
from support.records import field, write_records
from support.viewer import viewing

expect = needs.module("playwright.sync_api").expect
needs.module("duckdb")

STORY = "Far from the start. " * 60 + "Here is the (Needle) at last."
CASH = "#feature=payment&test=is&value=Cash"


def ride(at):
    row = {"payment": [["Cash", "Card"][at % 2]], "fare": [at / 4], "stops": [1, 1, 2]}
    return row | {"a_constant": [1], "story": [STORY if at == 7 else "مرحبا!"]}


@pytest.fixture(scope="module")
def rides(tmp_path_factory):
    rows = [*map(ride, range(239)), ride(239) | {"late": [1]}]
    with viewing(write_examples(tmp_path_factory.mktemp("view") / "rides", rows)) as viewer:
        yield viewer


def fill(page, at, feature, test, value):
    page.get_by_label("Feature").nth(at).select_option(feature)
    page.get_by_label("Test").nth(at).select_option(test)
    page.get_by_label("Value").nth(at).fill(value)


def test_a_record_gets_its_arrows_once_the_search_has_come_to_them(visit, rides):
    page = visit(rides)

    def still_searching(route):
        unknown = {"previous": None, "next": None, "searching": True}
        route.fulfill(json=route.fetch().json() | unknown)

    page.route("**/record?*", still_searching)
    page.goto(f"{rides.address}{CASH}&record=4")
    expect(page.get_by_label("Next match")).to_have_attribute("href", f"{CASH}&record=6")


def test_a_program_gets_full_pages_and_whole_trees(rides, tmp_path):
    assert rides.json("/page", count=0)["full"]
    assert len(rides.json("/page", count=0)["records"]) == 100
    assert not rides.json("/page", start=200)["full"]
    wide = field(77, b"".join(number(at, 1) for at in range(1, 41)))
    with viewing(write_records(tmp_path / "in", [wide]), "-r", "fields") as viewer:
        assert len(viewer.json("/record")["features"][0]["children"]) == 40
        assert viewer.json("/record", folded="")["features"][0]["children"] is None


def test_conditions_add_up_and_have_a_total_and_a_command(visit, rides):
    page = visit(rides)
    fill(page, 0, "payment", "is", "Cash")
    page.keyboard.press("Enter")
    expect(page.locator("#matches")).to_have_text("120 matches in 240 records")
    page.get_by_role("button", name="+ And").click()
    fill(page, 1, "fare", "above", "20")
    page.keyboard.press("Enter")
    expect(page.locator("#matches")).to_have_text("79 matches in 240 records")
    expect(page.locator("tbody th").first).to_have_text("82")
    page.get_by_text("Save the matches").click()
    expect(page.locator(".saving code")).to_contain_text(r"\"fare\" > 20")
    page.get_by_label("Remove").first.click()
    expect(page.locator("#matches")).to_have_text("159 matches in 240 records")


def test_the_filter_outlasts_a_record_the_overview_and_a_reload(visit, rides):
    page = visit(rides, CASH)
    page.get_by_role("link", name="4", exact=True).click()
    page.get_by_label("Next match").click()
    expect(page.locator("h2")).to_have_text("Record 6")
    page.reload()
    page.get_by_role("link", name="Overview").click()
    expect(page.locator(".tiles")).to_be_visible()
    page.get_by_role("link", name="Records", exact=True).click()
    for _ in range(2):
        expect(page.locator("#matches")).to_have_text("120 matches in 240 records")
        expect(page.get_by_label("Value")).to_have_value("Cash")
        page.reload()


def test_what_is_typed_during_a_search_stays(visit, rides):
    page, held = visit(rides), []
    fill(page, 0, "payment", "is", "Card")
    page.route("**/page?*", lambda route: held.append(route))
    with page.expect_request("**/page?*"):
        page.keyboard.press("Enter")
    page.get_by_label("Value").fill("half a wo")
    held.pop().continue_()
    expect(page.locator("#matches")).to_have_text("120 matches in 240 records")
    expect(page.get_by_label("Value")).to_have_value("half a wo")
    expect(page.get_by_label("Value")).to_be_focused()


@pytest.mark.parametrize(
    ("fragment", "last", "earlier"),
    [
        ("#start=180", "Records 180–239", "Records 120–179"),
        (f"{CASH}&start=120", "Matches 61–120", "Matches 1–60"),
    ],
)
def test_a_last_page_that_is_full_has_no_next_and_a_previous(visit, rides, fragment, last, earlier):
    page = visit(rides, fragment)
    expect(page.locator(".pager")).to_contain_text(last)
    assert page.get_by_label("Next page").get_attribute("href") is None
    page.get_by_label("Previous page").click()
    expect(page.locator(".pager")).to_contain_text(earlier)


def test_the_last_record_has_no_next(visit, rides):
    assert visit(rides, "#record=239").get_by_label("Next record").get_attribute("href") is None


def test_a_bar_leads_to_its_records_and_says_what_it_counts(visit, rides):
    page = visit(rides, "#view=overview")
    fare = page.locator(".statistic", has_text="fare")
    expect(page.locator(".statistic", has_text="stops")).to_contain_text("Counts of values")
    expect(fare).to_contain_text("Counts of records")
    fare.locator(".histogram a").last.click()
    expect(page.locator("tbody th")).to_have_text(list(map(str, range(228, 240))))


def test_the_wrong_letter_case_gets_a_hint(visit, rides):
    page = visit(rides, CASH.lower())
    page.get_by_role("link", name="Try “contains”").click()
    expect(page.locator("#matches")).to_have_text("120 matches in 240 records")


def test_a_word_for_a_number_gets_a_hint(visit, rides):
    page = visit(rides, "#feature=fare&test=above&value=ten")
    expect(page.locator(".remarks")).to_contain_text("fare needs a number")


def test_a_feature_of_only_the_last_record_can_be_chosen(visit, rides):
    page = visit(rides)
    fill(page, 0, "late", "is", "1")
    page.keyboard.press("Enter")
    expect(page.locator("tbody th")).to_have_text(["239"])


def test_a_match_deep_in_long_text_is_shown_and_marked(visit, rides):
    page = visit(rides, "#feature=story&test=contains&value=(needle")
    expect(page.locator("tbody mark")).to_have_text("(Needle")
    expect(page.locator("tbody mark")).to_be_in_viewport()
    page.locator("tbody a").click()
    expect(page.locator(".features mark")).to_have_text("(Needle")


def test_long_text_takes_several_lines_and_arabic_runs_from_the_right(visit, rides):
    page = visit(rides)
    short, long = (page.locator("tbody tr").nth(at) for at in (6, 7))
    assert long.bounding_box()["height"] > 2 * short.bounding_box()["height"]
    expect(short.get_by_text("مرحبا")).to_have_css("direction", "rtl")


def test_columns_that_tell_nothing_come_last(visit, rides):
    names = ["#", "fare", "payment", "story", "a_constant", "stops"]
    expect(visit(rides).locator("thead th")).to_have_text(names)


def test_going_back_to_a_gallery_comes_to_the_same_place(visit, tmp_path):
    page = visit(write_examples(tmp_path / "in", [{"image": [picture()]}] * 60))
    card = page.locator(".card").nth(45)
    card.scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    assert place > 500
    for go_back in (page.go_back, page.get_by_role("link", name="Records", exact=True).click):
        card.click()
        expect(page.locator("h2")).to_have_text("Record 45")
        go_back()
        expect(card).to_be_in_viewport()
        assert page.evaluate("scrollY") == place
