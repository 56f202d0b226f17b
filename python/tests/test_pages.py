"""The report and the review, in headless Chromium."""

import os
import shutil
import subprocess
from pathlib import Path

import kinlabel
import numpy as np
import pytest
from conftest import BINARY, EXAMPLE, TINY, clusters, rows
from playwright.sync_api import expect, sync_playwright

HOSTILE = "</script><script>document.title='run'</script>"
expect.set_options(timeout=30_000)


@pytest.fixture
def page():
    """A page that must end without an error, and without having asked the network for anything."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=os.environ.get("CHROMIUM") or shutil.which("chromium"))
        page, faults = browser.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request",
            lambda request: request.url.startswith(("file:", "data:", "http://127.0.0.1:")) or faults.append(request),
        )
        yield page
        assert not faults and page.title().startswith("kinlabel")


def test_the_report_shows_pictures_and_keeps_text_as_text(page):
    shutil.copytree(EXAMPLE / "images", "photos")
    Path("photos/<img src=x>.png").write_text("broken")
    labels = {row["id"]: HOSTILE if row["label"] == "bag" else row["label"] for row in rows(EXAMPLE / "labels.csv")}
    kinlabel.classify("photos", labels, backbone=TINY, out="out")
    page.goto(Path("out/report.html").resolve().as_uri())
    expect(page.locator("h1")).to_have_text("301 items in 10 classes")
    expect(page.get_by_role("heading", name=HOSTILE)).to_be_visible()
    expect(page.get_by_role("cell", name="<img src=x>.png")).to_be_visible()
    page.locator(".tile img").first.scroll_into_view_if_needed()
    expect(page.locator(".tile img").first).to_have_js_property("naturalWidth", 28)
    canvas = page.locator("canvas")
    before = canvas.screenshot()
    area = canvas.bounding_box()
    for step in range(400):
        page.mouse.move(
            area["x"] + area["width"] * (0.3 + step % 20 / 50), area["y"] + area["height"] * (step // 20 / 20)
        )
        if page.locator(".tip").is_visible():
            break
    expect(page.locator(".tip img")).to_be_visible()
    page.get_by_label("Zoom in").click()
    assert canvas.screenshot() != before


def test_a_large_report_without_images_stays_small(page):
    features, _, labels = clusters(100_000, classes=200, labelled=600, dimensions=16, spread=0.3)
    ids = [f"{'a long folder name/' * 10}{item}" for item in range(len(features))]
    kinlabel.classify(features, labels, ids=ids, out="out", projection="none", settings={"project.epochs": 10})
    assert Path("out/report.html").stat().st_size < 15e6
    page.goto(Path("out/report.html").resolve().as_uri())
    expect(page.locator(".legend button")).to_have_count(200)


def test_the_evaluations_page(page):
    features, truth, _ = clusters(spread=3)
    kinlabel.evaluate(
        features, np.array([HOSTILE, "b", "c"])[truth], classifier=["ridge", "logistic"], repeats=1, out="out"
    )
    page.goto(Path("out/report.html").resolve().as_uri())
    expect(page.locator(".best").first).to_contain_text("±")
    expect(page.locator("img.plot")).to_have_js_property("naturalWidth", 1260)
    expect(page.get_by_role("cell", name=HOSTILE).first).to_be_visible()


@pytest.fixture
def address():
    with subprocess.Popen(
        [BINARY, "review", EXAMPLE / "images", "--labels", "labels.csv", "--backbone", TINY],
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        yield server.stdout.readline().split()[1]
        server.kill()


def test_a_review_from_no_labels_to_export(page, address):
    def press(key, labelled):
        page.keyboard.press(key)
        expect(page.get_by_role("heading", name=f"{labelled} of 300 labelled", exact=True)).to_be_visible()
        assert len(rows("labels.csv")) == labelled

    page.goto(address)
    expect(page.locator("main .tile")).to_have_count(24)
    for labelled, name in enumerate([HOSTILE, "shoe"], 1):
        page.keyboard.press("c")
        page.keyboard.type(name)
        press("Enter", labelled)
    press("2", 3)
    saved = [(row["label"], row["chosen_by"]) for row in rows("labels.csv")]
    assert saved == [(HOSTILE, "suggest"), ("shoe", "suggest"), ("shoe", "random")]
    expect(page.get_by_label("The current item").locator(".tile")).to_have_count(3)
    press("u", 2)

    for key in ("g", "Shift+ArrowRight", "Shift+ArrowRight"):
        page.keyboard.press(key)
    press("Enter", 5)

    page.keyboard.press("m")
    area = page.locator("canvas").bounding_box()
    page.mouse.move(area["x"] + 2, area["y"] + 2)
    page.mouse.down()
    for right, down in ((1, 0), (1, 1), (0, 1)):
        page.mouse.move(
            area["x"] + 2 + right * (area["width"] - 4), area["y"] + 2 + down * (area["height"] - 4), steps=3
        )
    page.mouse.up()
    press("Enter", 300)
    press("u", 5)

    page.keyboard.press("e")
    expect(page.get_by_role("dialog")).to_contain_text("300 items in 2 classes: 5 given")
    assert {row["label"] for row in rows("kinlabel-out/predictions.csv")} == {HOSTILE, "shoe"}
