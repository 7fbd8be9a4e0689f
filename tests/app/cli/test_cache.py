import shutil

from tests.running import STAGES, cuefuse, jobs, small_run, stored_files


def test_cleaning_removes_only_what_no_result_needs(again, finished, drawn):
    small_run(again, drawn, name="other", classifier={"C": 3}, only=["compact"], main="compact")
    (again / "results/_cache/drawn/scores/notes.txt").write_text("mine")
    both = stored_files(again)
    assert "Removed 0 files" in cuefuse("cache", again, "--clean").stdout

    shutil.rmtree(again / "results/other")
    shown = cuefuse("cache", cwd=again).stdout
    assert all(stage in shown for stage in STAGES) and "would remove 4 files" in shown
    assert stored_files(again) == both
    cuefuse("cache", again, "--clean")
    assert stored_files(again) == sorted([*stored_files(finished), "drawn/scores/notes.txt"])
    assert not jobs(small_run(again, drawn, "--dry-run", save_model="split1"))


def test_first_releases_work_folder_loses_nothing(tmp_path):
    (tmp_path / "results/_cache/dictionaries").mkdir(parents=True)
    (tmp_path / "results/_cache/dictionaries/words.npz").touch()
    assert "Removed 0 files" in cuefuse("cache", tmp_path, "--clean").stdout
    assert "work folder" in cuefuse("cache", tmp_path / "results", fails=True).stderr
