"""Measuring recognition on a folder that holds a folder of photos for each person. Nothing is stored."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mien.companion.people.detector import find_faces_turned
from mien.companion.people.enrolment import photos_in
from mien.companion.people.features import views
from mien.companion.people.network import Epoch
from mien.companion.people.pictures import read_photo
from mien.companion.people.recogniser import Match, Recogniser, learn
from mien.companion.people.store import MAX_PEOPLE
from mien.errors import MienError

MAX_PHOTOS = 2000
# For each person, each photo's views, or None where no face was found.
Album = Sequence[Sequence[np.ndarray | None]]


def read_album(folders: Sequence[Path], n_learnt: int) -> Album:
    photos = [photos_in([folder]) for folder in folders]
    if sum(map(len, photos)) > MAX_PHOTOS:
        raise MienError(f"{folders[0].parent}: over the limit of {MAX_PHOTOS} photos")
    for folder, own in zip(folders, photos, strict=True):
        if len(own) <= n_learnt:
            raise MienError(f"{folder}: {len(own)} photos leave none to test after {n_learnt} to learn; lower --learn")
    found = ((find_faces_turned(read_photo(path)) for path in own) for own in photos)
    album = [[views(faces[0]) if faces else None for faces in own] for own in found]
    for folder, faces in zip(folders, album, strict=True):
        if all(face is None for face in faces):
            raise MienError(f"{folder}: no face found in any photo")
    return album


class Trial:
    """Enrols the first `n_known` of a shuffled album by `n_learnt` photos each, and tries all the other photos."""

    def __init__(self, album: Album, n_known: int, n_learnt: int, emotional: bool = True) -> None:
        learnt, tested = [], []
        for own in album[:n_known]:
            # `add` refuses a photo with no face, and its owner takes another.
            chosen = [k for k, face in enumerate(own) if face is not None][:n_learnt]
            learnt.append(np.array([own[k] for k in chosen]))
            tested.append([face for k, face in enumerate(own) if k not in chosen])
        network, self.history = learn(learnt, emotional)
        match = Recogniser(learnt, network).match
        self.known: list[tuple[int, Match | None]] = [
            (person, None if face is None else match(face[0])) for person, own in enumerate(tested) for face in own
        ]
        self.strangers = [match(face[0]) for own in album[n_known:] for face in own if face is not None]


def shuffled(album: Album, rng: np.random.Generator) -> Album:
    return [[album[p][k] for k in rng.permutation(len(album[p]))] for p in rng.permutation(len(album))]


def accuracy(trials: Sequence[Trial]) -> float:
    """Return the share of photos given the right name, when a name must be given."""
    return float(np.mean([bool(match and match.person == person) for t in trials for person, match in t.known]))


def error_rates(trials: Sequence[Trial]) -> dict[str, float]:
    named = [(p, match.person if match and match.is_accepted else None) for t in trials for p, match in t.known]
    return {
        "false_accept": float(np.mean([match.is_accepted for trial in trials for match in trial.strangers])),
        "false_reject": float(np.mean([given is None for _, given in named])),
        "wrong_name": float(np.mean([given not in (None, person) for person, given in named])),
    }


def curves(histories: Sequence[Sequence[Epoch]]) -> dict[str, list[float]]:
    """Return the mean error, anxiety and confidence at each epoch."""
    mean = np.mean([history[: min(map(len, histories))] for history in histories], axis=0)
    return dict(zip(Epoch._fields, mean.T.tolist(), strict=True))


def score(album: Album, n_learnt: int = 5, n_splits: int = 10, seed: int = 0) -> dict[str, Any]:
    rng, n_people = np.random.default_rng(seed), len(album)
    splits = [shuffled(album, rng) for _ in range(n_splits)]
    n_strangers = max(n_people // 4, 1)
    emotional = [Trial(split, n_people, n_learnt) for split in splits]
    plain = [Trial(split, n_people, n_learnt, emotional=False) for split in splits]
    alone = [Trial([*splits[0][k:], *splits[0][:k]], 1, n_learnt) for k in range(n_people)]
    return {
        "people": n_people,
        "photos": sum(map(len, album)),
        "photos_without_face": sum(face is None for own in album for face in own),
        "splits": n_splits,
        "strangers": n_strangers,
        "accuracy": accuracy(emotional),
        "accuracy_sd": float(np.std([accuracy([trial]) for trial in emotional])),
        **error_rates([Trial(split, n_people - n_strangers, n_learnt) for split in splits]),
        "one_enrolled": error_rates(alone),
        "curves": curves([trial.history for trial in emotional]),
        "plain": {"accuracy": accuracy(plain), "error": curves([trial.history for trial in plain])["error"]},
    }


def evaluate(folder: Path, n_learnt: int = 5, n_splits: int = 10, seed: int = 0) -> dict[str, Any]:
    folders = sorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith((".", "__MACOSX")))
    if not 2 <= len(folders) <= MAX_PEOPLE:
        raise MienError(f"{folder}: needs a folder of photos for each of 2 to {MAX_PEOPLE} people, not {len(folders)}")
    return score(read_album(folders, n_learnt), n_learnt, n_splits, seed)


def summary(scores: dict[str, Any]) -> str:
    rates = "false accept {false_accept:.1%}, false reject {false_reject:.1%}, wrong name {wrong_name:.1%}"
    epochs = list(enumerate(zip(scores["plain"]["error"], *scores["curves"].values(), strict=True), 1))
    return "\n".join(
        [
            "{people} people, {photos} photos ({photos_without_face} with no face found), {splits} splits".format(
                **scores
            ),
            "Right, emotional network: {accuracy:.1%} ± {accuracy_sd:.1%}".format(**scores),
            "Right, plain backpropagation: {accuracy:.1%}".format(**scores["plain"]),
            f"With {scores['strangers']} left out: {rates.format(**scores)}",
            f"With one enrolled: {rates.format(**scores['one_enrolled'])}",
            "epoch  plain error        error      anxiety   confidence",
            *(f"{k:5}" + "".join(f"{value:13.5f}" for value in row) for k, row in epochs[:: max(len(epochs) // 10, 1)]),
        ]
    )
