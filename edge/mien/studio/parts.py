"""What a route may ask for, by annotating a parameter."""

from typing import Annotated

from fastapi import Depends
from starlette.requests import HTTPConnection

from mien.robot import Robot


async def _robot(connection: HTTPConnection) -> Robot:
    return connection.app.state.robot


Head = Annotated[Robot, Depends(_robot)]
