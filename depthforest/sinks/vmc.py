"""The Virtual Motion Capture protocol: one person as a Unity humanoid, over OSC."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from depthforest.sinks.base import Sink, Take, TrackedFrame
from depthforest.sinks.osc import Sender, message
from depthforest.sinks.pacing import Follower
from depthforest.sinks.upright import upright
from depthforest.skeleton import JOINT, SIDES, Person

# Bone: its parent, the joint whose rotation it takes, and the joints whose mean is its place.
_BONES = {
    "Hips": ("Hips", "pelvis", ["pelvis"]),
    "Spine": ("Hips", "pelvis", ["pelvis", "spine"]),
    "Chest": ("Spine", "spine", ["spine"]),
    "Neck": ("Chest", "neck", ["neck"]),
    "Head": ("Neck", "head", ["neck", "head"]),
}
for _side in SIDES:
    _parent = f"{_side.title()}Shoulder"
    _BONES[_parent] = ("Chest", "spine", ["neck", "neck", "neck", f"{_side}_shoulder"])
    for _bone, _joint in (
        *(("UpperArm", "shoulder"), ("LowerArm", "elbow"), ("Hand", "wrist")),
        *(("UpperLeg", "hip"), ("LowerLeg", "knee"), ("Foot", "ankle"), ("Toes", "foot")),
    ):
        _name, _at = f"{_side.title()}{_bone}", f"{_side}_{_joint}"
        _BONES[_name] = ("Hips" if _joint == "hip" else _parent, _at, [_at])
        _parent = _name

_PARENTS = [list(_BONES).index(parent) for parent, _, _ in _BONES.values()]
_TURNS_WITH = [JOINT[joint] for _, joint, _ in _BONES.values()]
_PLACES = np.array([[at.count(name) / len(at) for name in JOINT] for *_, at in _BONES.values()])
# Unity is left-handed: x changes sign, and so do turns about the other two axes.
_TO_UNITY = np.array([-1, 1, 1, 1, -1, -1, 1])


def _bones(person: Person) -> list[bytes]:
    places = _PLACES @ person.joints
    world = Rotation.from_quat(person.rotations[_TURNS_WITH])
    undo = world[_PARENTS].inv()
    local = np.c_[undo.apply(places - places[_PARENTS]), (undo * world).as_quat()]
    local[0] = *places[0], *world[0].as_quat()
    return [
        message("/VMC/Ext/Bone/Pos", "sfffffff", name, *row)
        for name, row in zip(_BONES, (local * _TO_UNITY).tolist(), strict=True)
    ]


class VmcSink(Sink):
    """The origin is the spot on the floor where the person appeared, as avatars expect."""

    def __init__(self, url: str, take: Take) -> None:
        self._sender = Sender(url, 39539)
        self._take, self._follower = take, Follower()
        self._start: float | None = None
        self._id, self._origin = 0, np.zeros(3)

    def write(self, frame: TrackedFrame) -> None:
        self._start = frame.time if self._start is None else self._start
        person = self._follower.pick(frame.people)
        messages = [
            message("/VMC/Ext/OK", "i", person is not None),
            message("/VMC/Ext/T", "f", frame.time - self._start),
        ]
        if person is not None:
            person = upright(person, frame, self._take)
            if person.id != self._id:
                self._id, self._origin = person.id, person.joints[0] * (1, 0, 1)
            messages.append(message("/VMC/Ext/Root/Pos", "sfffffff", "root", 0, 0, 0, 0, 0, 0, 1))
            messages += _bones(replace(person, joints=person.joints - self._origin))
        self._sender.send(messages)

    def close(self) -> None:
        self._sender.send([message("/VMC/Ext/OK", "i", 0)])
        self._sender.close()
