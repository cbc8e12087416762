import shutil
import socket

import pytest
from playwright.sync_api import expect, sync_playwright

from khutwa.reasoning.arabic import WORDS
from khutwa.reasoning.problem import Problem
from khutwa.reasoning.trace import write_reply
from khutwa.space.app import launch
from khutwa.space.text import TEXT

CHROMIUM = shutil.which("chromium")
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-pings",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# An element's characters, sorted from the left of the screen to its right.
LEFT_TO_RIGHT = """element => {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), found = [];
    for (let node; node = walker.nextNode();)
        for (let i = 0; i < node.length; i++) {
            const range = new Range();
            range.setStart(node, i);
            range.setEnd(node, i + 1);
            found.push([range.getBoundingClientRect().left, node.data[i]]);
        }
    return found.sort((a, b) => a[0] - b[0]).map(pair => pair[1]).join('');
}"""

pytestmark = [
    pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning:gradio"),
]


def reply(thinking):
    return write_reply(Problem("", thinking, thinking.split()[-1]))


@pytest.fixture(scope="module")
def phone(scripted):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    app = launch(scripted, port)
    try:
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
            page, requests = browser.new_page(viewport={"width": 360, "height": 740}), []
            page.on("request", lambda request: requests.append(request.url))
            page.goto(app.local_url)
            expect.set_options(timeout=20_000)
            yield page, requests, app.local_url
            browser.close()
    finally:
        app.close()


@pytest.fixture
def page(phone):
    """An empty chat, which must ask nothing of any other host."""
    page, requests, url = phone
    if page.locator(".user").count():
        page.locator("#chat .icon-button-wrapper button").first.click()
    expect(page.locator(".example")).to_have_count(len(TEXT["examples"]))
    yield page
    assert [each for each in requests if not each.startswith((url, "data:", "blob:"))] == []


def ask(page, question, until=".khutwa-answer"):
    page.fill("#question textarea", question)
    page.keyboard.press("Enter")
    expect(page.locator(until).first).to_be_visible()


@pytest.mark.parametrize("digits", ["0123456789", "٠١٢٣٤٥٦٧٨٩"])
def test_equations_and_minus_signs_read_in_order(page, scripted, digits):
    def own(text):
        return text.translate(str.maketrans("0123456789", digits))

    scripted.engine.script(reply("12 - 5 = 7\n7 - 443 = -436"))
    ask(page, own("احسب 12 - 5 - 443"))
    assert own("12 - 5 = 7") in page.locator(".khutwa-step").first.evaluate(LEFT_TO_RIGHT)
    assert page.locator(".khutwa-answer").evaluate(LEFT_TO_RIGHT).startswith(own("-436"))
    assert own("12 - 5 - 443") in page.locator(".user .khutwa-line").evaluate(LEFT_TO_RIGHT)


def test_typed_markup_stays_text(page, scripted):
    typed = "<img src=x> <b>ب</b> **3*4*5** `a` [b](c) $$d$$ &amp; </think> # e"
    scripted.engine.script(typed.replace("</think>", "").replace("3*4*5", "f"))
    ask(page, typed, ".bot .khutwa-line:not(.khutwa-working)")
    expect(page.locator(".user .khutwa-line")).to_have_text(typed)
    assert not page.locator(".khutwa-line :is(img, b, strong, em, code, a)").count()


def test_stop_ends_the_reply_and_the_chat_goes_on(page, scripted):
    scripted.engine.script(reply("12 - 5 = 7\n" * 200), pause=0.02)
    ask(page, "احسب 12 - 5", ".khutwa-mark")
    page.get_by_role("button", name=TEXT["stop"]).click()
    expect(page.get_by_text(TEXT["stopped"])).to_be_visible()
    page.wait_for_timeout(300)
    written = scripted.engine.written
    page.wait_for_timeout(300)
    assert scripted.engine.written == written
    scripted.engine.script(reply("12 - 5 = 7"))
    ask(page, "احسب 12 - 5")
    expect(page.get_by_role("button", name=TEXT["send"], exact=True)).to_be_visible()


def test_an_example_is_solved_and_its_thinking_folds(page, scripted):
    scripted.engine.script(reply("24 × 13 = 312"))
    page.locator(".example").nth(1).click()
    expect(page.locator(".khutwa-answer")).to_be_visible()
    assert scripted.engine.prompts == [TEXT["examples"][1]]
    expect(page.locator(".khutwa-trace div")).to_be_hidden()
    page.get_by_text(TEXT["trace"]).click()
    expect(page.locator(".khutwa-trace div")).to_contain_text("<mul><pos><state>4231")
    expect(page.locator(".khutwa-columns")).to_be_visible()
    page.get_by_text(TEXT["thinking"]).click()
    expect(page.locator(".khutwa-columns")).to_be_hidden()


def test_an_unsure_attempt_is_folded_away(page, scripted):
    scripted.engine.script(reply("24 × 13 = 312"), chance=0.5, pause=0.003)
    page.evaluate("""() => new MutationObserver(() => {
        window.flashed ||= document.querySelector('#chat').innerText.includes('312');
    }).observe(document.querySelector('#chat'), {subtree: true, childList: true})""")
    ask(page, "احسب 24 × 13", ".khutwa-unsure")
    expect(page.locator(".khutwa-unsure")).to_have_text(WORDS["unsure"])
    expect(page.locator(".khutwa-step")).to_be_hidden()
    assert page.evaluate("window.flashed") is False
    page.get_by_text(TEXT["attempt"]).click()
    expect(page.locator(".khutwa-columns")).to_be_visible()


def test_nothing_scrolls_sideways_on_a_phone(page, scripted):
    scripted.engine.script(reply("123456789012 × 987654 = 121932591494857848"))
    ask(page, f"احسب 123456789012 × 987654 {'س' * 200}")
    page.get_by_text(TEXT["trace"]).click()
    for part in ("html", "#chat .bubble-wrap"):
        assert page.locator(part).evaluate("e => e.scrollWidth <= e.clientWidth")
    assert page.evaluate("document.documentElement.lang") == "ar"
