import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import rssmp_codec
from rssmp_codec import Options
from rssmp_codec.stream import passes
from rssmp_codec.workers import Workers

from .making import HOP, RATE, music, wav


def test_workers_keep_order_and_read_little_ahead():
    taken = []

    def tasks():
        for number in range(40):
            taken.append(number)
            yield (range(1000 * (40 - number)),)

    with Workers(3) as workers:
        for number, result in enumerate(workers.map(max, tasks())):
            assert result == 1000 * (40 - number) - 1 and len(taken) <= number + 7
    assert number == 39


def test_results_come_while_the_next_task_is_awaited():
    handed_on = threading.Event()

    def tasks():
        yield (-1,)
        handed_on.wait()
        yield (-2,)

    with Workers(2) as workers:
        results = workers.map(abs, tasks())
        assert next(results) == 1
        handed_on.set()
        assert list(results) == [2]


@pytest.mark.parametrize("tasks", [zip("12x4"), (((str(int(n)),)) for n in "12x4")])
def test_an_error_keeps_its_place_and_no_thread_is_left(tasks):
    before, results = set(threading.enumerate()), []
    with pytest.raises(ValueError, match="x"), Workers(3) as workers:
        results.extend(workers.map(int, tasks))
    assert results == [1, 2] and set(threading.enumerate()) <= before


@pytest.mark.usefixtures("short_segments")
def test_a_threaded_host_gets_the_same_bytes_and_progress_in_its_own_threads():
    def encode(jobs):
        callers = set()
        rssmp_codec.encode_file(
            wav(music(4 * HOP)),
            f"{jobs}.rss",
            Options(bitrate=16),
            jobs=jobs,
            progress=lambda *_: callers.add(threading.current_thread()),
        )
        assert callers == {threading.current_thread()}
        return Path(f"{jobs}.rss").read_bytes()

    with ThreadPoolExecutor(3) as host:
        assert len(set(host.map(encode, [1, 2, 3]))) == 1


@pytest.mark.parametrize("jobs", [1, 2, 3, 9])
def test_shared_tasks_keep_their_order_and_the_caller_takes_the_first(jobs):
    with Workers(jobs) as workers:
        done = workers.share(lambda n: (n, threading.current_thread()), [*zip(range(5))])
        with pytest.raises(ValueError, match="x"):
            workers.share(int, [*zip("12x")])
    numbers, threads = zip(*done, strict=True)
    assert numbers == (0, 1, 2, 3, 4) and threads[0] is threading.current_thread()
    assert (threads[-1] is threads[0]) == (jobs == 1)


@pytest.mark.parametrize("channels", [1, 2, 6])
@pytest.mark.parametrize("options", [Options(bitrate=40), Options(snr=15, effort="best")])
def test_a_lone_segment_is_shared_out_and_keeps_its_bytes(channels, options, monkeypatch):
    monkeypatch.setattr(passes, "_WORTH_SHARING", 0)
    started, start = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda it: started.append(it) or start(it))
    for jobs in 1, 2, 11:
        rssmp_codec.encode_file(wav(music(RATE, channels)), f"{jobs}.rss", options, jobs=jobs)
        assert bool(started) == (jobs > 1) and not any(each.is_alive() for each in started)
        assert Path(f"{jobs}.rss").read_bytes() == Path("1.rss").read_bytes()


def test_each_file_of_a_batch_keeps_its_own_warnings(rssmp, monkeypatch):
    for missing in 4, 8:
        Path(f"{missing}.wav").write_bytes(wav(music(RATE // 8))[:-missing])
    together, code = threading.Barrier(2), passes._code

    def meeting(cut, *others):
        together.wait(60)
        rssmp_codec.errors.warn(f"{len(cut.block)} frames")
        together.wait(60)
        return code(cut, *others)

    monkeypatch.setattr(passes, "_code", meeting)
    records = rssmp("encode", ".", "--output-dir", "out", "-j2", "--json").records
    for record, missing in zip(records, (4, 8), strict=True):
        truncated, own = record["warnings"]
        assert f"{missing} bytes" in truncated and own == f"{record['frames']} frames"
