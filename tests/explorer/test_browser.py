"""The page, in Chromium."""

import re
import shutil

import pytest

import permutext as pt

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
MARKUP = "<img/src=x/onerror=alert(1)>"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=60_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


@pytest.fixture
def page(browser, request):
    address = request.getfixturevalue(getattr(request, "param", "address"))
    page, errors, requests = browser.new_context().new_page(), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: "Security Policy" in line.text and errors.append(line.text))
    page.on("request", lambda request: requests.append(request.url))
    origin = address.partition("?")[0]
    page.goto(address)
    expect(page.get_by_text("dimensions")).to_be_visible()
    yield page
    assert not errors and all(url.removeprefix("blob:").startswith(origin) for url in requests)
    assert page.locator("main img, i").count() == 0
    page.close()


def test_search_by_keyboard_then_follow_links(page, models_directory):
    word_input = page.get_by_label("Look up a word")
    word_input.fill("ki")
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_text(["king", "kingdom"])
    word_input.press("ArrowDown")
    word_input.press("Enter")
    expect(page.locator("h2 bdi")).to_have_text("king")
    expect(page.locator(".before a").first).to_have_text("luther")
    expect(page.locator(".map text")).to_have_count(25)

    nearest_word = pt.load_space(models_directory / "old.ptx").neighbors(MARKUP, 1)[0].word
    word_input.fill(nearest_word)
    word_input.press("Enter")
    expect(page.locator("h2 bdi")).to_have_text(nearest_word)
    page.locator(".neighbors").get_by_text(MARKUP).click()
    expect(page.locator("h2 bdi")).to_have_text(MARKUP)
    page.go_back()
    expect(page.locator("h2 bdi")).to_have_text(nearest_word)

    word_input.fill("kingdum")
    word_input.press("Enter")
    page.get_by_role("alert").get_by_role("link", name="kingdom").click()
    expect(word_input).to_have_value("kingdom")


def test_fill_a_gap_and_download_a_matrix(page):
    page.get_by_role("link", name="Fill a gap").click()
    page.get_by_label("A phrase with one gap").fill("martin _ king")
    page.get_by_role("button", name="Fill").click()
    expect(page.locator(".fits a").first).to_have_text("luther")

    page.get_by_role("link", name="Matrix").click()
    page.get_by_label("Rows").fill(f"=1+1\n{MARKUP}\nnothing")
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_role("rowheader")).to_have_text(["=1+1", MARKUP, "nothing"])
    expect(page.locator("tbody tr").last.locator("td")).to_have_text([""] * 3)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert download.value.path().read_text().splitlines()[1].startswith("'=1+1,1.0,")


def test_side_by_side_fits_a_phone(page):
    def has_horizontal_overflow():
        return page.evaluate("() => document.documentElement.scrollWidth > innerWidth")

    page.set_viewport_size({"width": 360, "height": 700})
    page.get_by_role("link", name="Side by side").click()
    page.get_by_role("rowheader").first.get_by_role("link", name="kingdom").click()
    expect(page.get_by_role("columnheader")).to_have_text(["old", "<i>new</i>"])
    assert not has_horizontal_overflow()
    page.get_by_role("link", name="Word", exact=True).click()
    page.get_by_role("combobox", name="Model").select_option("<i>new</i>")
    expect(page.locator(".neighbors a").first).to_have_text(re.compile("^x"))
    assert not has_horizontal_overflow()


def test_a_bookmark_works_only_in_the_browser_that_had_the_token(page, browser):
    assert "token" not in page.url
    bookmark = page.url + "#word=king"
    for context, expected in (page.context, "king"), (browser.new_context(), "access token"):
        other_page = context.new_page()
        other_page.goto(bookmark)
        expect(other_page.locator("h2, [role=alert]")).to_contain_text(expected)
        other_page.close()


def test_a_bookmark_for_a_missing_model_gives_a_message(page):
    page.goto(page.url + "#model=gone&word=king")
    expect(page.get_by_role("alert")).to_contain_text("“gone” is not loaded")
    page.get_by_role("alert").get_by_role("link", name="old").click()
    expect(page.locator("h2 bdi")).to_have_text("king")


def test_a_suggestion_corrects_the_phrase(page):
    page.goto(page.url + "#view=fill&phrase=_+lutehr")
    page.get_by_role("alert").get_by_role("link", name="luther").click()
    expect(page.get_by_label("A phrase with one gap")).to_have_value("_ luther")
    expect(page.locator(".fits a").first).to_have_text("martin")


def test_back_keeps_the_scroll_position_and_a_model_change_keeps_the_word(page):
    page.set_viewport_size({"width": 360, "height": 600})
    page.goto(page.url + "#word=king")
    link = page.locator(".after a").last
    link.scroll_into_view_if_needed()
    position, linked_word = page.evaluate("() => scrollY"), link.inner_text()
    link.click()
    expect(page.locator("h2 bdi")).to_have_text(linked_word)
    page.wait_for_function("() => scrollY === 0")
    page.go_back()
    page.wait_for_function("position => position > 600 && scrollY === position", arg=position)

    page.get_by_label("Look up a word").fill("martin")
    page.get_by_role("combobox", name="Model").select_option("<i>new</i>")
    expect(page.locator("h2 bdi")).to_have_text("martin")


def test_scores_share_one_notation_and_bars_an_absolute_scale(page):
    ranking = page.evaluate("""async () => {
        const { createRanking } = await import("./elements.js");
        return [...createRanking([["a", 0.25], ["b", 2e-6]]).children].map((item) => [
            item.querySelector(".score").textContent,
            Number(item.querySelector(".bar").style.getPropertyValue("--share")),
        ]);
    }""")
    assert ranking == [["2.5e-1", 0.25], ["2.0e-6", 2e-6]]


@pytest.mark.parametrize("page", ["corpus_address"], indirect=True)
def test_a_corpus_adds_evidence_and_an_index_adds_search(page):
    page.goto(page.url + "#word=bank")
    expect(page.locator(".occurrences mark")).to_have_text(["bank"] * 12)
    expect(page.locator(".senses blockquote").first).to_contain_text("bank")
    page.locator(".contexts button").nth(1).click()
    expect(page.locator(".contexts button").nth(1)).to_have_attribute("aria-pressed", "true")
    expect(page.locator(".contexts .ranking a").first).to_be_visible()

    page.get_by_role("link", name="Search").click()
    expect(page.get_by_text("is not a document index")).to_be_visible()
    page.get_by_role("combobox", name="Model").select_option("documents")
    page.get_by_label("Search the documents").fill("zx81")
    page.get_by_role("button", name="Search").click()
    expect(page.locator(".documents p").first).to_contain_text("The <i>river</i> bank flooded &")
    page.get_by_role("link", name="Similar documents").first.click()
    expect(page.locator("h2")).to_have_text("Documents like 200")
