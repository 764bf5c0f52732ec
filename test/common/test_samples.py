"""Noticing that a stream of batches is behind."""

from qos_rl_nodes.common.samples import BacklogDetector, Batch


def verdicts(moments):
    detector = BacklogDetector(late=1.0)
    for source, now, sent in moments:
        detector.take(now, Batch(source, 0, sent, []))
        yield detector.behind


def test_a_reader_that_slips_a_little_with_each_batch_is_behind_until_it_catches_up():
    slipping = [("a", 500 + 0.4 * n, 0.1 * n) for n in range(6)]
    assert list(verdicts([*slipping, ("a", 503, 3)])) == [False] * 4 + [True] * 2 + [False]


def test_a_drifting_clock_and_a_restart_are_no_backlog():
    a_day_of_drift = [("a", 600 * n * 1.0002, 600 * n) for n in range(144)]
    assert not any(verdicts([*a_day_of_drift, ("b", 90_000, 0)]))


def test_a_monitor_that_was_down_leaves_the_reasoners_stream_on_time():
    detector = BacklogDetector(late=1.0)
    for now, sent, gap in ((10, 0, False), (40, 0, True), (41, 1, False)):
        detector.take(now, Batch("reasoner", 0, sent, [], gap))
        assert not detector.behind
