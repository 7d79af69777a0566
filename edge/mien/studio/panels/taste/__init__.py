"""Rate the head's styles. It is the same round as that of `mien taste`."""

from fastapi import APIRouter
from pydantic import StrictInt

from mien.companion.taste import styles
from mien.companion.taste.genetic import POPULATION
from mien.companion.taste.rounds import BEST, MAX_RATINGS, MIN_RATINGS, WORST, RoundFile
from mien.config import Table
from mien.errors import MienError
from mien.settings import load_settings
from mien.studio.parts import Head

TITLE = "Taste"
ORDER = 40
router = APIRouter()


class Candidate(Table):
    place: StrictInt


class Rating(Candidate):
    rating: StrictInt


@router.get("/round")
def progress() -> dict[str, object]:
    saved = RoundFile().read()
    return {
        "ratings": saved and saved.ratings,
        "waiting": saved and saved.waiting(),
        "scale": list(range(WORST, BEST + 1)),
        "population": POPULATION,
        "min_ratings": MIN_RATINGS,
        "max_ratings": MAX_RATINGS,
    }


@router.post("/begin")
def begin() -> dict[str, object]:
    styles.begin(load_settings())
    return progress()


@router.post("/show")
def show(robot: Head, body: Candidate) -> None:
    """Return when the head has shown this style, or has gone on to another."""
    if not (saved := RoundFile().read()) or not 0 <= body.place < len(saved.candidates):
        raise MienError("the round has no such style")
    styles.audition(robot, styles.candidate(saved, body.place))


@router.post("/rate")
def rate(body: Rating) -> dict[str, object]:
    with RoundFile().changing() as saved:
        saved.rate(body.place, body.rating)
    return progress()


@router.post("/finish")
def finish(robot: Head) -> dict[str, object]:
    return {"outcome": styles.adopt(robot, load_settings(), styles.finish()), **progress()}
