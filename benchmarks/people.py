"""The figures in docs/people.md, beyond those of `mien people evaluate`. ORL is a folder of s1 to s40."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np
import typer
from PIL import Image

from mien import daemon
from mien.bench import latency_figures
from mien.companion.people import evaluation, naming, store
from mien.companion.people.detector import find_faces
from mien.companion.people.enrolment import from_camera, photos_in
from mien.companion.people.network import train
from mien.companion.people.pictures import frames, read_photo
from mien.face.style import Style
from mien.robot import Robot

app = typer.Typer(add_completion=False, no_args_is_help=True)
_TUNING_FALSE_ACCEPT = 0.02  # well inside the 5% that is promised, since 20 people tell little of the tail


def _folders(orl: Path, first: int, last: int) -> list[Path]:
    return [orl / f"s{k}" for k in range(first, last + 1)]


@app.command()
def tune(orl: Path) -> None:
    """The likeness that 2% of strangers reach, beside the bar in use. People 1 to 20 only."""
    album, rng = evaluation.read_album(_folders(orl, 1, 20), 9), np.random.default_rng(1)
    for n_learnt in (1, 5, 9):
        for n_known in (1, 2, 5, 15):
            trials = [evaluation.Trial(evaluation.shuffled(album, rng), n_known, n_learnt) for _ in range(20)]
            strangers = [match for trial in trials for match in trial.strangers]
            needed = np.quantile([m.likeness * m.is_proposed for m in strangers], 1 - _TUNING_FALSE_ACCEPT)
            print(f"{n_learnt} faces, {n_known:2} people: needs {needed:.3f}, has {strangers[0].bar:.3f}")


@app.command()
def unseen(orl: Path) -> None:
    """People 21 to 40, who had no part in any setting."""
    album, rng = evaluation.read_album(_folders(orl, 21, 40), 9), np.random.default_rng(0)
    print(evaluation.summary(evaluation.score(album)))
    for n_learnt in (1, 5, 9):
        for n_known in (1, 2, 5):
            trials = [evaluation.Trial(evaluation.shuffled(album, rng), n_known, n_learnt) for _ in range(40)]
            rates = ", ".join(f"{name} {rate:.1%}" for name, rate in evaluation.error_rates(trials).items())
            print(f"{n_learnt} faces, {n_known} people: {rates}")


def _grey_blocks(path: Path) -> np.ndarray:
    grey = read_photo(path)[:, 2:-2] / 255
    return np.append(grey.reshape(14, 8, 11, 8).mean((1, 3)), grey.mean())


@app.command()
def paper(orl: Path, chart: Path | None = None) -> None:
    """The paper's input, grey blocks of the whole picture, with no detector and no added views."""
    from sklearn.neural_network import MLPClassifier

    blocks = np.array([[_grey_blocks(path) for path in photos_in([folder])] for folder in _folders(orl, 1, 40)])
    for n_people, n_photos in ((30, 9), (40, 10)):
        rng, people = np.random.default_rng(0), np.arange(n_people)
        right: dict[str, list[float]] = {"emotional": [], "plain": [], "scikit-learn's MLP": []}
        histories: dict[str, list] = {"emotional": [], "plain": []}
        for _ in range(10):
            split = np.array([rng.permutation(own[:n_photos]) for own in blocks[:n_people]])
            learnt, tested = np.concatenate(split[:, :5]), np.concatenate(split[:, 5:])
            labels, truth = people.repeat(5), people.repeat(n_photos - 5)
            for name in histories:
                network, history = train(learnt, labels, name == "emotional", epochs=100)
                right[name].append((network.outputs(tested).argmax(1) == truth).mean())
                histories[name].append(history)
            mean, spread = learnt.mean(0), learnt.std(0)
            peer = MLPClassifier(random_state=0, max_iter=500).fit((learnt - mean) / spread, labels)
            right["scikit-learn's MLP"].append(peer.score((tested - mean) / spread, truth))
        print(f"{n_people * n_photos} images:", ", ".join(f"{name} {np.mean(r):.1%}" for name, r in right.items()))
        if chart and n_people == 30:
            _draw(chart, *(evaluation.curves(runs) for runs in histories.values()))


def _draw(path: Path, emotional: dict[str, list[float]], plain: dict[str, list[float]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure((8, 2.8), layout="constrained")
    errors, feelings = figure.subplots(1, 2)
    errors.semilogy(emotional["error"], label="emotional")
    errors.semilogy(plain["error"], "--", label="plain backpropagation")
    feelings.plot(emotional["anxiety"], "C3", label="anxiety μ")
    feelings.plot(emotional["confidence"], "C2--", label="confidence k")
    for axes, title in ((errors, "Training error"), (feelings, "The emotional network")):
        axes.set(title=title, xlabel="epoch")
        axes.legend(frameon=False)
    figure.savefig(path, dpi=90)


def _time(label: str, *arguments: object) -> None:
    before = os.times()
    subprocess.run([sys.executable, "-m", "mien", "people", *map(str, arguments)], check=True, capture_output=True)
    after = os.times()
    cpu_s = after.children_user + after.children_system - before.children_user - before.children_system
    print(f"{label}: {cpu_s:.2f} s of CPU, {after.elapsed - before.elapsed:.2f} s in all")


@app.command()
def cost(orl: Path, video: Path) -> None:
    """What each command takes, start-up included, and the CPU of a watched frame."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MIEN_HOME"] = folder
        pictures = [picture for _, picture in frames(str(video), 2)][:5]
        large = [Path(folder, f"{k}.jpg") for k in range(len(pictures))]
        for path, picture in zip(large, pictures, strict=True):
            Image.fromarray(picture).resize((4000, 3200)).rotate(90, expand=True).convert("RGB").save(path)
        _time("add, 5 small photos", "add", "small", *photos_in([orl / "s1"])[:5])
        _time("add, 5 photos of 13 megapixels on their side", "add", "large", *large)
        _time("add, from a video", "add", "video", "--camera", video)
        _time("identify, 13 megapixels", "identify", large[0])
        store.forget_all()
        album = evaluation.read_album(_folders(orl, 1, 40), 5)
        full = [np.array([face for face in own if face is not None], np.float16) for own in album]
        store._save([store.Person(str(k), full[k % len(full)]) for k in range(store.MAX_PEOPLE - 1)])
        _time(f"add, 13 megapixels, as person {store.MAX_PEOPLE}", "add", "last", *large)
        print(f"the file of {store.MAX_PEOPLE} people: {store.store_path().stat().st_size / 1e6:.1f} MB")
        known = store.People.load()
        for size in ((360, 288), (640, 480)):
            sized = [np.asarray(Image.fromarray(picture).resize(size)) for picture in pictures] * 4
            start_s = time.process_time()
            found = [find_faces(picture) for picture in sized]
            middle_s = time.process_time()
            for faces in found:
                naming.names_of(known, faces)
            finding_ms, naming_ms = 1000 * np.diff([start_s, middle_s, time.process_time()]) / len(sized)
            print(f"a frame of {size}: {finding_ms:.1f} ms in the detector, {naming_ms:.1f} ms to name")
        _time("forget", "forget", "last")


@app.command()
def beside(video: Path, seconds: float = 10) -> None:
    """The head's latency on the virtual board: alone, then with the watcher on a 640 x 480 video in real time."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MIEN_HOME"] = folder
        looped = str(Path(folder, "looped.avi"))
        pictures = [Image.fromarray(picture).resize((640, 480)) for _, picture in frames(str(video), 25)]
        with av.open(looped, "w") as file:
            stream = file.add_stream("mjpeg", 25, width=640, height=480, pix_fmt="yuvj420p")
            for picture in islice(cycle(pictures), round(25 * seconds)):
                file.mux(stream.encode(av.VideoFrame.from_image(picture)))
        store.add("guest", from_camera(looped), Style(rest_smile=0.2))
        with daemon.claim(), Robot() as robot, daemon.serving(robot), ThreadPoolExecutor(1) as pool:
            for label in ("alone", "watching"):
                watch = partial(_time, "the watcher", "watch", "--camera", looped)
                running = pool.submit(watch if label == "watching" else partial(time.sleep, seconds))
                reports = robot.reports()[-1:]
                while wait([running], 1).not_done:
                    reports += robot.reports(reports[-1].time_s) if reports else robot.reports()
                running.result()
                print(f"{label}:", ", ".join(f"{name} {ms:.1f}" for name, ms in latency_figures(reports).items()))


if __name__ == "__main__":
    app()
