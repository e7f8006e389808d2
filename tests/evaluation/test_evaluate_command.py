import json
import sys
from itertools import islice

import numpy as np
import pytest
import torch
from footage import garment_mask, lit, panning, save, texture
from PIL import Image

from wildvidfit import demo
from wildvidfit.cli.evaluate import main
from wildvidfit.errors import WildVidFitError
from wildvidfit.evaluation.figures import PROTOCOLS
from wildvidfit.evaluation.jobs import Job
from wildvidfit.evaluation.networks import Networks
from wildvidfit.media.source import open_source


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["wildvidfit-eval", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        return stop.value.code, printed.out + printed.err

    return run


def report_in(folder, run="results"):
    return json.loads((folder / "report.json").read_text())["runs"][run]


def test_folders_of_frames_give_a_table_a_report_and_a_sheet(command, tmp_path):
    source = panning(12)
    for index, (before, after) in enumerate(zip(source, lit(source, [3, -3] * 6), strict=True)):
        save(tmp_path / f"truth/Été/{index}.png", before)
        save(tmp_path / f"out/été_dressed/frame{index:03}.png", after)
    save(tmp_path / "masks/été_mask.png", garment_mask() // 255)
    (tmp_path / "out/Thumbs.db").write_bytes(b"litter")
    status, text = command("--results out --references truth --masks masks --frame-folders --protocol catvton")
    assert not status and "Protocol catvton" in text and "for want of garment photos: likeness" in text
    metrics = report_in(tmp_path / "evaluation")["metrics"]
    assert metrics["flicker"]["value"] == pytest.approx(6, abs=0.1) and metrics["outside_change"]["value"] == 3
    assert Image.open(tmp_path / "evaluation/results.png").width > 5 * 144


def test_unpaired_references_need_no_matching_names(command, tmp_path):
    for seed in range(2):
        save(tmp_path / f"out/{seed}.png", texture(seed))
        save(tmp_path / f"real/other{seed}.png", texture(1 - seed))
    assert not command("--results out --references real --unpaired --metrics fd_dino")[0]
    assert report_in(tmp_path / "evaluation")["metrics"]["fd_dino"]["value"] == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--results out --model drape", "Give either"),
        ("--results nowhere", "no folder nowhere"),
        ("--results out --references other", "nothing named like the result 'a'"),
        ("--results out --references wide --metrics ssim", "same shape"),
        ("--results out --references long --metrics ssim", "fewer frames than its reference"),
        ("--results long --references out --metrics ssim", "more frames than its reference"),
        ("--results broken --metrics sharpness", "a.png"),
        ("--results twice", "have one name"),
        ("--results tiny", "too small"),
        ("--results out --metrics ssim", "needs paired references"),
        ("--results out --metrics psnr", "no metric 'psnr'"),
        ("--results out --protocol mine", "no protocol 'mine'"),
        ("--results out --output out/report", "which is read"),
        ("--results out --output other", "not an earlier evaluation's"),
        ("--model drape --data out", "no test split"),
    ],
)
def test_bad_input_is_one_plain_line(line, cause, command, tmp_path):
    for name in ("out/a.png", "other/b.png", "twice/a.png", "twice/a.jpg"):
        save(tmp_path / name, texture())
    save(tmp_path / "wide/a.png", texture(width=160))
    save(tmp_path / "tiny/a.png", texture()[:8, :8])
    save(tmp_path / "long/a.mp4", panning(3))
    broken = save(tmp_path / "broken/a.png", texture())
    broken.write_bytes(broken.read_bytes()[:200])
    status, text = command(line)
    assert status == 1 and cause in text and not (tmp_path / "evaluation").exists()


@pytest.fixture
def viton_hd(tmp_path):
    for seed, name in enumerate("abc"):
        save(tmp_path / f"set/test/image/{name}.png", texture(seed))
        save(tmp_path / f"set/test/cloth/{name}.png", texture(seed))
    (tmp_path / "set/test_pairs.txt").write_text("a.png c.png\nb.png a.png\nc.png b.png\n")
    return tmp_path / "set"


def test_a_test_split_runs_paired_and_as_listed_and_resumes(viton_hd, tmp_path):
    job, calls = Job(["ssim"], PROTOCOLS["wildvidfit"], Networks(torch.device("cpu"))), []

    def dress(person, garment, category, output):
        calls.append(person.stem + garment.stem)
        if calls[-1] == "bb":
            raise WildVidFitError("Nobody was found.")
        save(output, np.array(Image.open(garment)))

    reports = job.test_split(dress, viton_hd, tmp_path / "run", {"model": "one"})
    assert calls == ["aa", "bb", "cc", "ac", "ba", "cb"]
    assert reports["paired"].scores["ssim"].value == pytest.approx(1) and "ssim" not in reports["unpaired"].scores
    assert "b.png is left out: Nobody was found." in reports["paired"].notes
    job.test_split(dress, viton_hd, tmp_path / "run", {"model": "one"})
    assert calls[6:] == ["bb"]
    with pytest.raises(WildVidFitError, match="another model"):
        job.test_split(dress, viton_hd, tmp_path / "run", {"model": "two"})


def test_a_real_model_is_scored_with_the_garment_found_by_analysis(command, tmp_path):
    frames = [frame.image for frame in islice(open_source(demo.CLIP).frames(), 4)]
    save(tmp_path / "set/upper_body/videos/1.mp4", frames)
    save(tmp_path / "set/upper_body/images/1.png", np.array(Image.open(demo.GARMENT)))
    (tmp_path / "set/test_pairs.txt").write_text("1.mp4 1.png\n")
    status, text = command("--model drape --data set --output run")
    assert not status and "no unpaired run" in text
    (figures,) = report_in(tmp_path / "run", "paired")["results"].values()
    assert figures["likeness"] > 0.4 and figures["colour_error"] < 25 and figures["outside_change"] < 3
