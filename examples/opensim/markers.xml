<?xml version="1.0" encoding="UTF-8"?>
<!-- The joints of a depthforest .trc, on a model with the bodies of Rajagopal et al. 2016.
     They are joint centres, so most lie at the origin of a body. The spine marker is on the
     pelvis, whose tilt the two hips alone cannot give. -->
<OpenSimDocument Version="40000">
  <MarkerSet name="depthforest">
    <objects>
      <Marker name="pelvis"><socket_parent_frame>/bodyset/pelvis</socket_parent_frame><location>-0.07 -0.07 0</location></Marker>
      <Marker name="spine"><socket_parent_frame>/bodyset/pelvis</socket_parent_frame><location>-0.07 0.19 0</location></Marker>
      <Marker name="neck"><socket_parent_frame>/bodyset/torso</socket_parent_frame><location>0 0.43 0</location></Marker>
      <Marker name="head"><socket_parent_frame>/bodyset/torso</socket_parent_frame><location>0.02 0.59 0</location></Marker>
      <Marker name="left_shoulder"><socket_parent_frame>/bodyset/humerus_l</socket_parent_frame><location>0 0 0</location></Marker>
      <Marker name="left_elbow"><socket_parent_frame>/bodyset/ulna_l</socket_parent_frame><location>0 0 0</location></Marker>
      <Marker name="left_wrist"><socket_parent_frame>/bodyset/hand_l</socket_parent_frame><location>0 0 0</location></Marker>
      <Marker name="left_hand"><socket_parent_frame>/bodyset/hand_l</socket_parent_frame><location>0 -0.08 0</location></Marker>
      <Marker name="left_hip"><socket_parent_frame>/bodyset/femur_l</socket_parent_frame><location>0 0 0</location></Marker>
      <Marker name="left_knee"><socket_parent_frame>/bodyset/tibia_l</socket_parent_frame><location>0 0 0</location></Marker>
      <Marker name="left_ankle"><socket_parent_frame>/bodyset/talus_l</socket_parent_frame><location>0 0 0</location></Marker>
      <Marker name="left_foot"><socket_parent_frame>/bodyset/toes_l</socket_parent_frame><location>0 0.02 0</location></Marker>
      <Marker name="right_shoulder"><socket_parent_frame>/bodyset/humerus_r</socket_parent_frame><location>0 0 0</location></Marker>
      <Marker name="right_elbow"><socket_parent_frame>/bodyset/ulna_r</socket_parent_frame><location>0 0 0</location></Marker>
      <Marker name="right_wrist"><socket_parent_frame>/bodyset/hand_r</socket_parent_frame><location>0 0 0</location></Marker>
      <Marker name="right_hand"><socket_parent_frame>/bodyset/hand_r</socket_parent_frame><location>0 -0.08 0</location></Marker>
      <Marker name="right_hip"><socket_parent_frame>/bodyset/femur_r</socket_parent_frame><location>0 0 0</location></Marker>
      <Marker name="right_knee"><socket_parent_frame>/bodyset/tibia_r</socket_parent_frame><location>0 0 0</location></Marker>
      <Marker name="right_ankle"><socket_parent_frame>/bodyset/talus_r</socket_parent_frame><location>0 0 0</location></Marker>
      <Marker name="right_foot"><socket_parent_frame>/bodyset/toes_r</socket_parent_frame><location>0 0.02 0</location></Marker>
    </objects>
  </MarkerSet>
</OpenSimDocument>
