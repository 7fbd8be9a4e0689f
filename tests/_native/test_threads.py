from threadpoolctl import threadpool_info, threadpool_limits

from cuefuse._native.threads import _controller, without_blas_threads


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def test_overlapping_calls_leave_the_caller_s_setting():
    _controller.cache_clear()
    with threadpool_limits(2):
        first, second = without_blas_threads(), without_blas_threads()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == {2}
