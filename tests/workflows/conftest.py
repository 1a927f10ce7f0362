import pytest


@pytest.fixture
def default_database(database_url):
    """Every workflow is tested on both databases."""
    return database_url
