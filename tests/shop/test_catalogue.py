import csv
import os
import shutil
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

import pytest
from media_files import make_clip
from scenes import RED, VIOLET, command, demo_frames, dyed, packets, worn_where

from wildvidfit import WildVidFit, WildVidFitError
from wildvidfit.analysis.track import Track
from wildvidfit.catalogue import dress_catalogue
from wildvidfit.cli.try_on import main


@pytest.fixture(autouse=True)
def shop():
    Path("clips").mkdir()
    make_clip(Path("clips/a.mp4"), demo_frames()[:2])
    shutil.copy("clips/a.mp4", "clips/b.mp4")
    dyed(Path("rail/red.png"), RED)
    dyed(Path("rail/violet.png"), VIOLET)


def counted(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given, **named: calls.append(1) or function(*given, **named))
    return calls


def statuses(catalogue):
    return [str(outcome.status) for outcome in catalogue.outcomes]


def test_each_clip_is_analysed_once_and_gives_what_a_single_run_gives(tool, monkeypatch):
    analyses, loads = counted(monkeypatch, Track, "extend"), counted(monkeypatch, WildVidFit, "load")
    catalogue = dress_catalogue("clips", "rail")
    assert (len(analyses), len(loads), statuses(catalogue)) == (2, 1, ["done"] * 4)
    for outcome, colour in zip(catalogue.outcomes, [RED, VIOLET] * 2, strict=True):
        assert worn_where(outcome.path, colour).sum() > 800
    assert packets("dressed/b__violet.mp4") == packets(tool.generate("clips/b.mp4", "rail/violet.png").path)


def test_a_second_run_redoes_only_what_is_outdated(monkeypatch):
    dress_catalogue("clips/a.mp4", "rail")
    loads = counted(monkeypatch, WildVidFit, "load")
    os.utime("rail/red.png", (0, 0))
    assert statuses(dress_catalogue("clips/a.mp4", "rail")) == ["skipped"] * 2 and not loads
    dyed(Path("rail/red.png"), VIOLET)
    assert statuses(dress_catalogue("clips/a.mp4", "rail")) == ["done", "skipped"]
    assert worn_where("dressed/a__red.mp4", VIOLET).sum() > 800
    Path("dressed/a__violet.mp4").unlink()
    assert statuses(dress_catalogue("clips/a.mp4", "rail")) == ["skipped", "done"]
    assert statuses(dress_catalogue("clips/a.mp4", "rail", sede=1)) == ["failed"] * 2
    assert statuses(dress_catalogue("clips/a.mp4", "rail")) == ["skipped"] * 2
    Path("dressed/a__violet.mp4").write_text("retouched")
    assert statuses(dress_catalogue("clips/a.mp4", "rail", seed=1)) == ["done", "failed"]
    assert Path("dressed/a__violet.mp4").read_text() == "retouched"


def test_bad_rows_do_not_stop_the_rest_and_names_stay_text(capsys):
    odd = "=1+2 & #'50%' [bold].png"
    shutil.copy("rail/red.png", odd)
    Path("broken.png").write_text("not a photo")
    Path("out").mkdir()
    Path("out/mine.mp4").write_text("precious")
    rows = [("none.mp4", odd), ("clips/a.mp4", "broken.png"), ("clips/a.mp4", "<img src=x onerror=alert(1)>")]
    rows += [("clips/a.mp4", odd, "mine"), ("clips/a.mp4", odd)]
    with Path("jobs.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("video", "cloth", "output"), *rows])
    assert command(main, "--jobs", "jobs.csv", "--output", "out") == 1
    said = capsys.readouterr()
    assert said.out.strip() == str(Path("out/gallery.html")) and "Jobs: 1 done, 4 failed." in said.err
    with Path("out/report.csv").open(encoding="utf-8-sig") as file:
        report = list(csv.DictReader(file))
    causes = ["no file", "broken.png is not", "no file", "not made by this catalogue", "Dressed 2 of 2"]
    assert all(cause in row["message"] for cause, row in zip(causes, report, strict=True))
    assert (report[4]["line"], report[4]["cloth"], report[4]["status"]) == ("6", f"'{odd}", "done")
    assert Path("out/mine.mp4").read_text() == "precious"

    tags, words, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, attributes: tags.append(dict(attributes)), words.append
    parser.feed(Path("out/gallery.html").read_text(encoding="utf-8"))
    links = [tag[name] for tag in tags for name in ("src", "href", "poster") if name in tag]
    assert len(links) == 5 and all(Path("out", unquote(link)).is_file() for link in links)
    assert odd in words and rows[2][1] in words


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"output": "clips"}, "holds inputs"),
        ({"output": "out.mp4"}, "is a folder"),
        ({"video": "rail", "cloth": "clips"}, "holds no photo"),
        ({"cloth_back": "rail/red.png"}, "one garment"),
        ({"jobs": "jobs.csv"}, "or else --jobs"),
        ({"output": "."}, "report.csv was not made by this catalogue"),
    ],
)
def test_a_catalogue_that_cannot_be_is_refused_before_any_work(arguments, cause):
    Path("report.csv").write_text("precious")
    with pytest.raises(WildVidFitError, match=cause):
        dress_catalogue(**{"video": "clips", "cloth": "rail"} | arguments)
    assert Path("report.csv").read_text() == "precious"


def test_a_stopped_catalogue_reports_and_goes_on():
    def stop(stage, done, total):
        if stage == "Jobs":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        dress_catalogue("clips/a.mp4", "rail", progress=stop)
    assert "not run" in Path("dressed/report.csv").read_text()
    assert statuses(dress_catalogue("clips/a.mp4", "rail")) == ["skipped", "done"]
