import pytest
from crew import Crew


@pytest.fixture
def make_crew():
    made = []

    def make(*arguments, **options):
        made.append(Crew(*arguments, **options))
        return made[-1]

    yield make
    for crew in made:
        crew.close()
