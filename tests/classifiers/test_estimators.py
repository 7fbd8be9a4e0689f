import subprocess
import sys

from sklearn.utils.estimator_checks import parametrize_with_checks

import cuefuse
from cuefuse import AIB, DITC, LRFFClassifier
from cuefuse.compression.estimators import PCA, PLS


@parametrize_with_checks([DITC(), AIB(), PCA(), PLS(), LRFFClassifier(strengths=(0.1, 0.01))])
def test_follows_scikit_learns_conventions(estimator, check):
    check(estimator)


def test_public_names():
    names = {"AIB", "DITC", "LRFFClassifier", "Model", "dense_sift", "intersection_kernel"}
    later = {"load_run", "suggest", "train"}
    assert {getattr(cuefuse, name).__name__ for name in cuefuse.__all__} == names | later


def test_prediction_and_jobs_import_no_heavy_library():
    code = (
        "import sys, cuefuse.app.cli.predict, cuefuse.jobs.context, cuefuse.jobs.classifiers\n"
        "from cuefuse.config.registry import STEP_TYPES, step_class\n"
        "list(map(step_class, STEP_TYPES))\n"
        "print(*{'sklearn', 'torch', 'pandas', 'snakemake', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
