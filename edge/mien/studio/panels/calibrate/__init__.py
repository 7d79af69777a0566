"""Jog a servo, set its ends and rest, reverse it, teach a blendshape, and save the rig."""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends
from pydantic import Field

from mien.config import Table
from mien.errors import MienError
from mien.face.channels import BLENDSHAPES
from mien.rig import calibration
from mien.rig.editing import edit_servos
from mien.rig.schema import NARROW_US, load_rig
from mien.studio import by_hand
from mien.studio.panels.calibrate.draft import Draft
from mien.studio.parts import Head, rig_as_json

TITLE = "Calibrate"
ORDER = 20
_lock = asyncio.Lock()
_drafts: dict[Path, Draft] = {}


async def _one_at_a_time() -> AsyncIterator[None]:
    async with _lock:
        yield


router = APIRouter(dependencies=[Depends(_one_at_a_time)])


class Named(Table):
    servo: str


class Jog(Named):
    pulse_us: int


class Mark(Named):
    key: Literal["min_us", "rest_us", "max_us"]


class Posed(Table):
    pulses_us: dict[str, int]


class Lesson(Posed):
    blendshape: str
    weight: float = Field(1.0, ge=0.05, le=1)


def _draft(robot: Head) -> Draft:
    """All pages share one draft of a file. With no changes in it, it follows the file."""
    file = robot.rig_file()
    saved = load_rig(file)
    draft = _drafts.setdefault(file, Draft(saved))
    if saved != draft.saved and not draft.changes():
        draft.start_from(saved)
    return draft


Unsaved = Annotated[Draft, Depends(_draft)]


@router.get("/draft")
def show(draft: Unsaved) -> dict[str, Any]:
    return {
        "rig": rig_as_json(draft.rig),
        "changed": list(draft.changes()),
        "blendshapes": BLENDSHAPES,
        "narrow_us": NARROW_US,
    }


@router.post("/jog")
def jog(robot: Head, body: Jog) -> dict[str, int]:
    return {"pulse_us": robot.call(calibration.nudge, body.servo, body.pulse_us)}


@router.post("/mark")
def mark(robot: Head, draft: Unsaved, body: Mark) -> None:
    draft.mark(body.servo, body.key, *robot.call(by_hand.position, body.servo))


@router.post("/reverse")
def reverse(robot: Head, draft: Unsaved, body: Named) -> None:
    draft.reverse(body.servo)
    robot.call(by_hand.hand_back, draft.rig)


@router.post("/hold")
def hold(robot: Head, draft: Unsaved, body: Posed) -> None:
    robot.call(by_hand.hold, draft.rig, body.pulses_us)


@router.post("/teach")
def teach(robot: Head, draft: Unsaved, body: Lesson) -> dict[str, dict[str, int]]:
    played_us = draft.teach(body.blendshape, body.weight, body.pulses_us)
    robot.call(by_hand.hand_back, draft.rig)
    return {"pulses_us": played_us}


@router.post("/try")
def try_out(robot: Head, draft: Unsaved) -> None:
    robot.call(by_hand.hand_back, draft.rig)


@router.post("/save")
def save(robot: Head, draft: Unsaved) -> dict[str, str]:
    if not draft.changes():
        raise MienError("there is nothing to save")  # and the old file must stay the old one
    path = edit_servos(robot.rig_file(), draft.changes())
    draft.start_from(load_rig(path))
    robot.call(by_hand.hand_back, draft.rig)
    return {"path": str(path)}


@router.post("/discard")
def discard(robot: Head, draft: Unsaved) -> None:
    draft.start_from(load_rig(robot.rig_file()))
    robot.call(by_hand.hand_back, draft.rig)
