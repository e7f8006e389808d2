"""The page, in headless Chromium."""

import os
import re
import shutil
import threading
from pathlib import Path
from unittest import mock
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import pytest
from media_files import make_clip
from playwright.sync_api import expect, sync_playwright
from scenes import RED, demo_frames, dyed, free_port, worn_where

from wildvidfit import WildVidFitError
from wildvidfit.page.server import serving

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--use-fake-device-for-media-stream",
    "--use-fake-ui-for-media-stream",
]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def address(tool):
    with mock.patch.dict(os.environ), serving(tool, free_port(), max_upload="1mb") as address:
        yield address


@pytest.fixture(scope="module")
def page(address):
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        page, asked = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS).new_page(), []
        page.set_default_timeout(60_000)
        page.on("request", lambda request: asked.append(request.url))
        page.goto(address)
        yield page
    assert [url for url in asked if not url.startswith((address, "blob:", "data:"))] == []


def give(page, box, path):
    if (clear := page.locator(f"#{box}").get_by_label(re.compile("Clear|Remove"))).count():
        clear.first.click()
    page.locator(f"#{box} input[type=file]").set_input_files(path)


def given(page, **files):
    for box, path in files.items():
        give(page, box, path)
        page.locator(f"#{box} video, #{box} img").first.wait_for(state="attached")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def says(page, words):
    expect(page.locator("#status textarea")).to_have_value(re.compile(words))


def test_the_person_who_is_clicked_is_previewed_dressed_compared_and_downloaded(page):
    frames = [
        np.hstack(
            [demo_frames()[0], np.pad(demo_frames((120, 160))[0][..., ::-1], ((32, 0), (12, 12), (0, 0)), "edge")]
        )
    ] * 2
    given(page, video=make_clip(Path("two.mp4"), frames), cloth=dyed(Path("red.png"), RED))
    says(page, "Several people")
    # The larger, on the left, is chosen at first.
    for side, other in [(slice(144, None), slice(144)), (slice(144), slice(144, None))]:
        picture = page.locator("#people img")
        box = picture.bounding_box()
        before = picture.get_attribute("src")
        picture.click(position={"x": box["width"] / 2 + (60 if side.start else -60), "y": box["height"] / 2})
        expect(picture).not_to_have_attribute("src", before)
        press(page, "Preview")
        expect(page.locator("#sheet img")).to_be_visible()
        press(page, "Try on")
        expect(page.locator("#result video")).to_be_visible()
        with page.expect_download() as download:
            page.locator("#download").click()
        assert download.value.suggested_filename == "two_dressed.mp4"
        worn = worn_where(download.value.path(), RED)
        assert worn[:, side].sum() > 800 + worn[:, other].sum()
    page.get_by_role("tab", name="Before and after").click()
    expect(page.locator("#wipe img")).to_have_count(2)
    page.set_viewport_size({"width": 390, "height": 844})
    page.wait_for_function("document.documentElement.scrollWidth <= 390")
    page.set_viewport_size({"width": 1280, "height": 720})


def test_a_run_of_the_demo_shows_progress_and_can_be_cancelled(page, tool, monkeypatch):
    def endless(crops, outfit, worked):
        while not threading.Event().wait(0.1):
            worked(3)
        yield

    monkeypatch.setattr(tool.engine, "render", endless)
    press(page, "Use the demo's video and garment")
    page.locator("#cloth img[src*='shirt.png']").wait_for()
    press(page, "Preview")
    expect(page.locator("#status")).to_contain_text("3/5 frames")
    press(page, "Cancel")
    says(page, "Cancelled")


def test_faults_are_told_in_the_command_s_words(page):
    Path("list.mp4").write_text("ffconcat version 1.0\nfile two.mp4\n")
    give(page, "video", "list.mp4")
    says(page, r"^Error: Cannot read list\.mp4: .* Playlists are not followed")
    Path("notes.png").write_text("words")
    given(page, video=make_clip(Path("one.mp4"), demo_frames()[:1]), cloth="notes.png")
    press(page, "Try on")
    says(page, r"^Error: notes\.png is not a JPEG")
    Path("big.png").write_bytes(bytes(2_000_000))
    give(page, "cloth", "big.png")
    expect(page.get_by_text("exceed the maximum allowed size").first).to_be_visible()


def test_only_its_own_files_are_served_and_only_under_its_own_name(address, tool):
    Path("private.txt").write_text("mine")
    fetch = build_opener(ProxyHandler({})).open
    assert address.startswith("http://127.0.0.1:") and fetch(address).status == 200
    for request, status in [
        (f"{address}gradio_api/file={Path('private.txt').absolute().as_posix()}", 403),
        (Request(address, headers={"Host": "shop.invalid"}), 400),
    ]:
        with pytest.raises(HTTPError, match=str(status)):
            fetch(request)
    taken = serving(tool, int(address.strip("/").rpartition(":")[2]))
    with mock.patch.dict(os.environ), pytest.raises(WildVidFitError, match="in use"), taken:
        pytest.fail("it started")
