"""`rssmp page`, and its page in Chromium."""

import base64
import io
import os
import re
import shutil
import subprocess
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import soundfile

import rssmp_codec
from rssmp_codec import Picture, Tags
from rssmp_codec.audio.metadata.converted import _B_FORMAT
from rssmp_codec.container.header import AudioFormat, Header
from rssmp_codec.container.segments import Segment, pack_stream
from rssmp_codec.web import page as page_text

from .making import COMMAND, HOP, OVERLAP, RATE, Pipe, coded, floats_of, music, snr

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
expect.set_options(timeout=30_000)

MARKUP = '</script><img src=x onerror="hit=1">&amp;{title}'
GIF = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")
PAPER = Path(__file__).parents[1] / "conformance" / "paper-mono.rss"


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    with sync_api.sync_playwright() as driver:
        flags = ["--disable-audio-output"]  # A timer then stands in for the sound card.
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def visit(browser, rssmp):
    """Opens the page of these files from disk. It may ask for nothing and raise nothing."""
    page, faults = browser.new_page(), []
    page.add_init_script(path=Path(__file__).with_name("tap.js"))

    def go(*arguments):
        rssmp("page", *arguments, "--output", "page.html")
        url = Path("page.html").resolve().as_uri()
        own = url, "blob:", "data:"
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
        page.goto(url)
        expect(page.locator(".waiting")).to_be_hidden()
        return page

    yield go
    page.close()
    assert not faults


def silence(name, segments, *fields):
    """A long file at no cost."""
    hop = 32 * HOP
    parts = (Segment(n, n * hop, hop + OVERLAP, 0, b"") for n in range(segments))
    header = Header(AudioFormat(RATE, 2, "s16"), "listen", 0)
    Path(name).write_bytes(b"".join(pack_stream(header, Tags(fields).packets(), parts, True)))
    return name


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def heard_to_the_end(page):
    """What has reached the speakers when the page stops, without the silence around it."""
    page.wait_for_function("heard.some(([left]) => left.some(Boolean))")
    expect(button(page, "Play")).to_be_visible()
    sides = page.evaluate("[0, 1].map(n => heard.flatMap(sides => [...sides[n]]).join())")
    samples = np.array([side.split(",") for side in sides], float).T
    sounding = np.flatnonzero(np.abs(samples).max(1) > 1e-7)
    return samples[sounding[0] : sounding[-1] + 1]


def drop(page, name, data):
    make = """([name, bytes]) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([Uint8Array.from(bytes)], name));
      return transfer;
    }"""
    transfer = page.evaluate_handle(make, [name, list(data)])
    page.dispatch_event("body", "drop", {"dataTransfer": transfer})


@pytest.mark.filterwarnings("ignore:.*name no speakers")
def test_tracks_of_any_layout_reach_the_speakers_without_a_gap(visit, short_segments):
    names = [
        coded("stereo.rss", music(2 * HOP + 1), 44100, channel_mask=0xC),
        coded("mono.rss", music(9999, 1), 44100),
        coded("surround.rss", music(3000, 6), 44100),
        coded("ambisonic.rss", music(1000, 4), 44100, tags=Tags(chunks=(_B_FORMAT,))),
        coded("every.rss", music(1000, 20), 44100, channel_mask=2**19 - 1),
    ]
    page = visit(*names)
    button(page, "Play").click()
    mixes = [floats_of(name, channels=2) for name in names]
    assert snr(np.concatenate(mixes), heard_to_the_end(page)) > 80


def test_sound_starts_where_the_seek_bar_is_put_and_at_the_volume_set(visit, short_segments):
    page = visit(coded("a.rss", music(3 * RATE)))
    page.get_by_label("Position").fill("2.5")
    page.get_by_label("Volume").fill("50")
    button(page, "Play").click()
    assert snr(floats_of("a.rss")[round(2.5 * RATE) :] / 4, heard_to_the_end(page)) > 80


def test_a_page_that_is_held_up_as_sound_begins_loses_none_of_it(visit):
    names = [coded(f"{n}.rss", music(1500, seed=n)) for n in (1, 2)]
    page = visit(silence("a.rss", 20), *names)
    button(page, "Play").click()
    page.wait_for_function("document.getElementById('seek').value > 0")
    page.evaluate("stallSeconds = 0.2")
    button(page, "Next track").click()
    assert snr(np.concatenate([floats_of(name) for name in names]), heard_to_the_end(page)) > 80


@pytest.mark.parametrize("rate", [1000, 7350, 768000])
def test_rates_that_browsers_lack_keep_their_pitch_and_length(visit, rate):
    tone = 0.5 * np.sin(2 * np.pi * 200 * np.arange(rate // 4) / rate)
    page = visit(coded("a.rss", tone, rate))
    button(page, "Play").click()
    left, (own_rate,) = heard_to_the_end(page)[:, 0], page.evaluate("rates")
    assert np.sum(left**2) / own_rate == pytest.approx(0.125 / 4, rel=0.4)
    assert np.abs(np.fft.rfft(left, own_rate)).argmax() == 200


def test_a_change_of_rate_plays_on(visit):
    page = visit(coded("1.rss", music(1000)), coded("2.rss", music(2000), 16000))
    button(page, "Play").click()
    assert snr(floats_of("2.rss"), heard_to_the_end(page)[-2000:]) > 80
    assert page.evaluate("rates") == [RATE, 16000]


def test_buttons_keys_and_media_keys(visit):
    chapters = ("CHAPTER002", "00:20:00.000"), ("CHAPTER002NAME", "End"), ("CHAPTER001", "0:0:0")
    page = visit(silence("long.rss", 220, *chapters), silence("b.rss", 20, ("title", "Second")))
    title, elapsed = page.locator("#title"), page.locator("#elapsed")
    expect(page.locator("#length")).to_have_text("1:00:04")
    page.keyboard.press("Space")
    page.wait_for_function("document.getElementById('seek').value > 0.2")
    assert page.evaluate("framesScheduled") < 60 * RATE
    assert page.evaluate("navigator.mediaSession.metadata.title") == "long"
    button(page, "End 20:00").click()
    expect(page.locator("#chapter")).to_have_text("End")
    expect(page.locator("[aria-current=true] .title")).to_have_text(["long", "End"])
    page.keyboard.press("Space")
    expect(button(page, "Play")).to_be_visible()
    page.get_by_label("Position").fill("60")
    for key in "ArrowRight", "ArrowRight", "ArrowLeft":
        page.keyboard.press(key)
    expect(elapsed).to_have_text("1:05")
    expect(page.locator("#chapter")).to_have_text("Chapter 1")
    button(page, "Next track").click()
    expect(title).to_have_text("Second")
    page.keyboard.press("p")
    expect(title).to_have_text("long")
    page.evaluate("mediaKeys.nexttrack(); mediaKeys.seekto({seekTime: 7})")
    expect(title).to_have_text("Second")
    expect(elapsed).to_have_text("0:07")
    page.evaluate("mediaKeys.play()")
    expect(button(page, "Pause")).to_be_visible()
    page.keyboard.press("m")
    expect(button(page, "Unmute")).to_be_visible()


def test_an_empty_page_takes_dropped_and_picked_files_and_names_the_bad_ones(visit):
    page, data = visit(), Path(coded("good.rss", music(2000))).read_bytes()
    expect(button(page, "Choose files")).to_be_visible()
    drop(page, "cut.rss", data[:-1])
    expect(page.get_by_role("alert")).to_have_text("cut.rss: The file is damaged: it is cut short.")
    expect(button(page, "Play")).to_be_disabled()
    drop(page, "dropped.rss", data)
    expect(page.locator("#title")).to_have_text("dropped")
    with page.expect_file_chooser() as chooser:
        button(page, "Add files").click()
    chooser.value.set_files([PAPER, "good.rss"])
    expect(page.get_by_role("alert")).to_contain_text("The paper profile does not play")
    expect(page.locator("#total")).to_contain_text("2 tracks")
    page.wait_for_function("heard.some(([left]) => left.some(Boolean))")


def test_a_track_that_fails_while_playing_is_named_and_passed(visit):
    header = Header(AudioFormat(RATE, 2, "s16"), "snr", 0, version=1, model=1)
    for seed in range(100):
        segment = Segment(0, 0, 3000, 0, np.random.default_rng(seed).bytes(300))
        Path("bad.rss").write_bytes(b"".join(pack_stream(header, b"", [segment], False)))
        try:
            rssmp_codec.verify("bad.rss")
        except rssmp_codec.DamagedError:
            break
    page = visit("bad.rss", coded("good.rss", music(2000)))
    button(page, "Play").click()
    assert snr(floats_of("good.rss"), heard_to_the_end(page)) > 80
    expect(page.get_by_role("alert")).to_contain_text("bad.rss: The file is damaged")


def test_tags_and_names_stay_text_and_fit_a_phone(visit):
    fields = [(key, MARKUP + "w" * 200) for key in ("TITLE", "ARTIST", "ALBUM", "CHAPTER1NAME")]
    tags = Tags((*fields, ("CHAPTER1", "00:00:00.000")), (Picture(GIF, "image/gif"),))
    name = '"><img src=x onerror=hit=1>\udcff'
    untitled = coded(name, music(100), tags=tags.without(["TITLE"]))
    page = visit(coded("a.rss", music(100), tags=tags), untitled)
    for place in "#title", "#artist", "#chapter", "h2":
        expect(page.locator(place)).to_contain_text(MARKUP)
    expect(page.locator(".choose .title").last).to_have_text(name[:-1] + "\ufffd")
    assert page.title() == MARKUP + "w" * 200 and not page.evaluate("'hit' in window")
    page.wait_for_function("document.getElementById('cover').naturalWidth === 1")
    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") == 320


@pytest.mark.filterwarnings("ignore:.*were clipped")
def test_saved_wav_files_and_decoded_samples_are_the_commands(visit, short_segments, monkeypatch):
    monkeypatch.setattr(page_text, "_PIECE_BYTES", 100)
    formats = {"s16": 2, "s24": 1, "s32": 6, "f32": 2, "f64": 1}
    names = [
        coded(f"{kind}.rss", music(2 * HOP + 1, channels) / 9000, sample_format=kind)
        for kind, channels in formats.items()
    ]
    page = visit(*names)
    for name, kind in zip(names, formats, strict=True):
        with page.expect_download() as saved:
            button(page, f"Save {kind} as WAV").click()
        assert saved.value.suggested_filename == f"{kind}.wav"
        rssmp_codec.decode_file(name, own := io.BytesIO())
        own, got = own.getvalue(), saved.value.path().read_bytes()
        header = own.index(b"data") + 8
        assert (got[:header], len(got)) == (own[:header], len(own))
        assert snr(*(soundfile.read(io.BytesIO(each))[0] for each in (own, got))) > 80
    script = "async data => (await rssmp.decode(Uint8Array.from(data))).channels.map(c => c.join())"
    channels = page.evaluate(script, list(Path("f32.rss").read_bytes()))
    assert snr(floats_of("f32.rss"), np.array([c.split(",") for c in channels], float).T) > 80


def test_a_page_adds_under_400_kb(rssmp):
    rssmp("page", "-o", "empty.html")
    assert os.path.getsize("empty.html") < 400_000


def test_a_folder_gives_its_tracks_in_counting_order(rssmp):
    os.mkdir("album")
    for name in "10.rss", "2.rss":
        coded(f"album/{name}", music(10))
    Path("album/cover.gif").write_bytes(GIF)
    assert "2 tracks" in rssmp("page", "album", "-o", "a.html", "--title", "Mine").err
    text = Path("a.html").read_text("utf-8")
    assert "<title>Mine<" in text and text.index('name="2.rss"') < text.index('name="10.rss"')


def test_a_pipe_gives_the_page_of_its_bytes():
    data = rssmp_codec.encode(music(10), RATE)
    rssmp_codec.write_page(Pipe(data), piped := io.BytesIO())
    done = subprocess.run([*COMMAND, "page", "-", "-o", "-"], input=data, capture_output=True)
    assert done.stdout == piped.getvalue() and base64.b64encode(data) in done.stdout


def test_nothing_is_overwritten_and_a_bad_file_leaves_no_page(rssmp):
    data = Path(coded("a.rss", music(10))).read_bytes()
    Path("cut.rss").write_bytes(data[:-1])
    os.mkdir("empty")
    for arguments, words in (
        (["a.rss", "-o", "cut.rss"], "already exists"),
        (["a.rss", "-fo", "a.rss"], "it is an input"),
        (["--module", "-o", "a.rss"], "already exists"),
        (["a.rss", "cut.rss", "-o", "a.html"], "cut.rss: damaged"),
        ([PAPER, "-o", "a.html"], "paper-mono.rss: the paper profile"),
        (["missing.rss", "-o", "a.html"], "missing.rss: No such file"),
        (["empty", "-o", "a.html"], "no .rss files"),
    ):
        assert words in rssmp("page", *arguments, status=1).err
    rssmp("page", "a.rss", "--module", "-o", "a.js", status=2)
    assert sorted(os.listdir()) == ["a.rss", "cut.rss", "empty"]
    assert Path("a.rss").read_bytes() == data


def test_the_manuals_module_example_runs_on_a_site_with_a_strict_policy(browser, rssmp):
    manual = (Path(__file__).parents[2] / "docs/playing.md").read_text("utf-8")
    Path("example.js").write_text(re.search(r"```js\n(.*?)```", manual, re.S)[1])
    policy = "default-src 'self'; worker-src blob:; script-src 'self' 'wasm-unsafe-eval'"
    Path("index.html").write_text(
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        '<script type="module" src="example.js"></script>'
    )
    coded("song.rss", music(RATE + 100), tags=Tags((("TITLE", "Song"),)))
    rssmp("page", "--module", "--output", "rssmp.js")
    with ThreadingHTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = browser.new_page()
        with page.expect_console_message(lambda message: message.type == "log") as logged:
            page.goto(f"http://127.0.0.1:{server.server_port}/")
        assert logged.value.text == "[Song] 100 100" and page.workers
        page.close()
        server.shutdown()
