"""Try the head with a file or the microphone, and watch what it does."""

from fastapi import APIRouter
from starlette.responses import FileResponse

from mien.demo import CLIP
from mien.face.channels import EMOTIONS
from mien.studio.guard import MAX_UPLOAD_BYTES

TITLE = "Live"
ORDER = 10
router = APIRouter()


@router.get("/facts")
def facts() -> dict[str, object]:
    return {"emotions": EMOTIONS, "max_upload_bytes": MAX_UPLOAD_BYTES}


@router.get("/sample")
def sample() -> FileResponse:
    return FileResponse(CLIP)
