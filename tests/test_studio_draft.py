import pytest
from pydantic import ValidationError

from mien import MienError
from mien.rig.schema import Rig, load_rig
from mien.studio.panels.calibrate.draft import Draft


@pytest.fixture
def draft():
    return Draft(load_rig())


def test_a_servo_is_calibrated_only_once_both_ends_were_found_on_a_real_head(draft):
    draft.mark("neck_yaw", "min_us", 1200, is_real=False)
    draft.mark("neck_yaw", "max_us", 1800, is_real=True)
    assert not draft.rig.servos["neck_yaw"].calibrated
    draft.mark("neck_yaw", "min_us", 1210, is_real=True)
    assert draft.changes() == {"neck_yaw": {"min_us": 1210, "max_us": 1800, "calibrated": True}}
    draft.mark("neck_yaw", "min_us", 900, is_real=False)
    assert not draft.rig.servos["neck_yaw"].calibrated


def test_rest_takes_along_the_end_that_it_stood_on_and_a_bad_mark_changes_nothing(draft):
    draft.mark("jaw", "rest_us", 1520, is_real=True)
    with pytest.raises(MienError, match="rest must lie"):
        draft.mark("jaw", "max_us", 1400, is_real=True)
    with pytest.raises(ValidationError, match="needs travel"):
        draft.mark("jaw", "max_us", 1520, is_real=True)
    assert draft.changes() == {"jaw": {"min_us": 1520, "rest_us": 1520}}


def test_a_taught_blendshape_gives_the_pose_back():
    servos = {name: {"channel": k, "min_us": 1300, "rest_us": 1500, "max_us": 1900} for k, name in enumerate("abc")}
    draft = Draft(Rig(version=1, name="new", servos=servos))
    for posed_us in ({"a": 1800, "b": 1450}, {"c": 1700}):  # the second lesson takes the place of the first
        assert draft.teach("cheekPuff", 1, posed_us) == pytest.approx(posed_us, abs=4)
    assert [name for name, servo in draft.rig.servos.items() if servo.at_max or servo.at_min] == ["c"]
    with pytest.raises(MienError, match="pose the face first"):
        draft.teach("cheekPuff", 1, {"a": 1500})
