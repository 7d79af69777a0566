"""What routes share. A parameter annotated `Head` is given the robot."""

from typing import Annotated, Any

from fastapi import Depends
from starlette.requests import HTTPConnection

from mien.rig.schema import Rig
from mien.robot import Robot


async def _robot(connection: HTTPConnection) -> Robot:
    return connection.app.state.robot


Head = Annotated[Robot, Depends(_robot)]


def rig_as_json(rig: Rig) -> dict[str, Any]:
    """The servos are a list, in the order of a frame's pulses, which a JSON object would not keep."""
    table = rig.model_dump()
    return table | {"servos": [{"name": name, **servo} for name, servo in table["servos"].items()]}
