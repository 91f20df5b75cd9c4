"""Live ROS 2 without a ROS installation, through Cyclone DDS: shared by the source and the sink."""
