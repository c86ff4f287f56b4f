import pytest


@pytest.fixture
def old(new_project):
    project = new_project("v1.11")
    project.add_node()
    return project
