import functools
import hashlib
import http.server
import io
import tarfile
import threading
import zipfile
from pathlib import Path

import pytest

from cuefuse.datasets.download import Archive, download, fetch, how_to_get
from cuefuse.datasets.published import PUBLISHED
from cuefuse.errors import InputError
from tests.running import snakemake


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if (busy := Path(self.directory, "busy")).exists():
            busy.unlink()
            return self.send_error(503)
        return super().do_GET()


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr("pooch.core.time.sleep", lambda _: None)


@pytest.fixture
def served(tmp_path):
    """A folder, and the address on this machine that serves it."""
    (tmp_path / "served").mkdir()
    handler = functools.partial(Handler, directory=tmp_path / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield tmp_path / "served", f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def publish(served, name, member):
    folder, address = served
    if name.endswith(".zip"):
        with zipfile.ZipFile(folder / name, "w") as zipped:
            zipped.writestr(member, "pixels")
    else:
        with tarfile.open(folder / name, "w:gz") as tarred:
            entry = tarfile.TarInfo(member)
            entry.size = 6
            tarred.addfile(entry, io.BytesIO(b"pixels"))
    return Archive(
        f"{address}/{name}", f"sha256:{hashlib.sha256((folder / name).read_bytes()).hexdigest()}"
    )


def test_a_rerun_fetches_only_what_is_missing(served, tmp_path):
    archives = [publish(served, "a.tgz", "jpg/1.jpg"), publish(served, "b.zip", "jpg/2.jpg")]
    (served[0] / "b.zip").rename(served[0] / "away")
    with pytest.raises(InputError, match=r"Cannot fetch .*b\.zip"):
        fetch(archives, tmp_path / "data/set")
    assert not (tmp_path / "data/set").exists()
    (served[0] / "away").rename(served[0] / "b.zip")
    (served[0] / "a.tgz").unlink()
    fetch(archives, tmp_path / "data/set")
    assert sorted(path.name for path in (tmp_path / "data").rglob("*")) == [
        "1.jpg",
        "2.jpg",
        "jpg",
        "set",
    ]


@pytest.mark.parametrize("name", ["a.tgz", "a.zip"])
def test_member_outside_the_folder_is_refused(served, tmp_path, name):
    with pytest.raises(InputError, match="Cannot unpack"):
        fetch([publish(served, name, "../../outside.jpg")], tmp_path / "data/set")
    assert not list(tmp_path.rglob("outside.jpg"))


def test_corrupt_archive_gives_one_message_through_the_workflow(served, tmp_path):
    (served[0] / "17flowers.tgz").write_text("half of it")
    config = [f"data={tmp_path / 'data'}", "datasets=flower17", f"download_from={served[1]}"]
    output = snakemake(tmp_path, "download", "--config", *config, fails=True)
    assert "17flowers.tgz is corrupt" in output and "Traceback" not in output
    assert not (tmp_path / "data/flower17").exists()


def test_set_without_a_checksum_says_where_to_get_and_put_it(tmp_path, capsys):
    download(tmp_path, ["sports8"])
    message = capsys.readouterr().out
    assert "event_dataset.rar" in message and str(tmp_path / "sports8") in message


def test_a_busy_server_is_asked_again(served, tmp_path):
    (served[0] / "busy").touch()
    fetch([publish(served, "a.tgz", "1.jpg")], tmp_path / "set")
    assert (tmp_path / "set/1.jpg").read_text() == "pixels" and not (served[0] / "busy").exists()


@pytest.mark.parametrize("form", [str, Path.as_uri])
def test_a_mirror_may_be_a_folder(served, tmp_path, form):
    archive = publish(served, "a.zip", "1.jpg")
    with pytest.raises(InputError, match=r"Cannot fetch.*No such file"):
        fetch([archive], tmp_path / "set", form(tmp_path))
    fetch([archive], tmp_path / "set", form(served[0]))
    assert (tmp_path / "set/1.jpg").read_text() == "pixels"


@pytest.mark.parametrize("name", PUBLISHED)
def test_every_absent_data_set_has_a_source(name, tmp_path):
    advice = how_to_get(name, tmp_path)
    assert f"datasets={name}" in advice or ("http" in advice and str(tmp_path / name) in advice)
