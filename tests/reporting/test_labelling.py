"""`suggest`, and labelling its picks in a real browser."""

import shutil

import pytest

from cuefuse import suggest, train
from cuefuse.networks.backbone import Backbone
from cuefuse.reporting.labelling import page_path
from tests.datasets.reading import labelled, read_images
from tests.reporting.test_marking import HOSTILE
from tests.running import cuefuse


def test_a_file_of_the_users_is_not_replaced(tmp_path):
    (tmp_path / "label.html").write_text("mine")
    with pytest.raises(ValueError, match="did not write"):
        page_path(tmp_path)


def save(page, file):
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as(file)
    return labelled(read_images(file))


@pytest.mark.slow
def test_two_rounds_by_keyboard_run_the_network_once(page, drawn, tmp_path, monkeypatch):
    (pool := tmp_path / "pool").mkdir()
    for number, file in enumerate([*drawn.glob("red_disc/*"), *drawn.glob("blue_star/*")]):
        shutil.copy(file, pool / f"{number}\"><img src=x onerror=alert(1)>,'.png")
    first = suggest(pool, 6, out=tmp_path)
    assert first["path"].nunique() == 6 and not first["suggested"].any()

    page.goto((tmp_path / "label.html").as_uri())
    for name in HOSTILE[:2]:
        page.keyboard.press("n")
        page.keyboard.type(f"{name}\n")
    assert "need a second image" in page.locator("#warning").inner_text()
    for key in ("1", "1", "ArrowLeft", "2", "1", "Backspace"):
        page.keyboard.press(key)
    page.reload()
    expected = dict(zip(first["path"], [*HOSTILE[:2] * 2, HOSTILE[0]], strict=False))
    assert save(page, tmp_path / "labels.csv") == expected

    model = train(tmp_path / "labels.csv", out=tmp_path / "m", splits=1)
    assert "Started a network" not in "".join(
        f.read_text() for f in tmp_path.glob("m.work/**/*.log")
    )
    monkeypatch.setattr(Backbone, "run", None)
    second = suggest(pool, 3, model=model, out=tmp_path)
    assert not set(second["path"]) & expected.keys()
    page.reload()
    page.keyboard.press("Enter")
    assert save(page, tmp_path / "labels.csv") == expected | dict(second.to_numpy()[:1])

    (pool / "broken.png").touch()
    done = cuefuse("suggest", pool, "-n", 2, fails=True)
    assert len(done.stdout.splitlines()) == 3 and "broken.png" in done.stderr
