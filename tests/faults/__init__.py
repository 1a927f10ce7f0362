import pytest

pytest.register_assert_rewrite("tests.faults.agreement", "tests.faults.steps")
