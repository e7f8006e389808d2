import threading

import pytest

from wildvidfit.ahead import ahead, behind


def test_reading_ahead_is_bounded_and_stops_when_closed():
    made, closed = [], []

    def numbers():
        try:
            for number in range(100):
                made.append(threading.current_thread())
                yield number
        finally:
            closed.append(True)

    items = ahead(numbers(), 3)
    assert [next(items), next(items)] == [0, 1]
    items.close()
    assert len(made) <= 5 and closed and threading.current_thread() not in made
    assert list(ahead([None, 0, []], 2)) == [None, 0, []]


def test_an_error_comes_where_its_item_would():
    items = ahead((1 / number for number in (2, 1, 0, 4)), 8)
    assert [next(items), next(items)] == [0.5, 1]
    with pytest.raises(ZeroDivisionError):
        next(items)


def test_work_behind_is_done_in_order_and_its_last_error_is_not_lost():
    done = []
    with pytest.raises(ZeroDivisionError), behind(lambda number: done.append(4 // number), 2) as hand_over:
        for number in (4, 2, 1, 0):
            hand_over(number)
    assert done == [1, 2, 4]
