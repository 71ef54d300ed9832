# Every parameter of the node, at its default. Copy this file and pass it as params_file:=.
/**:
  ros__parameters:
    # What to segment, in at most 500 characters, or 8000 of JSON in single quotes. Empty means
    # nothing. Can change at any time.
    query: ""
    # auto, cpu, fast, gpu, a YAML profile, or a checkpoint.
    model: auto
    # auto, cpu, cuda, cuda:N, intel-gpu or npu. A device that is missing is an error.
    device: auto
    # live answers every frame at once; lockstep waits for the models.
    pacing: live
    # Frames that may wait in lockstep, from 1 to 10000. Past it, the oldest is dropped.
    queue_size: 30
    # Replaces the label of raw images, for a driver that gets it wrong: yuv422_yuy2, say.
    encoding: ""
    # Keep each camera's scene while no query is set, unless the profile says not to.
    watch: true
    # An image file or topic that is white on the robot's own body, which is then never a match.
    self_mask: ""
    # The frame that positions come in, through tf. Empty is fixed_frame, or else the optical frame.
    target_frame: ""
    # A frame that stands still in the world, such as odom. The robot's own motion is then known.
    fixed_frame: ""
    # The camera's optical frame, if its images name another, as Gazebo's often do.
    optical_frame: ""
    # raw images have camera_info's distortion. auto is rectified for a topic with rect in its name.
    image_geometry: auto
    # Several cameras, and several queries. ROS cannot read an empty list, so these are commented.
    # cameras: [head, wrist]
    # queries: [grasp, avoid]
    # grasp: {query: the red cup}
    # wrist: {self_mask: ~/gripper.png, optical_frame: wrist_optical}
    # With no good image for this many seconds, present goes false.
    camera_timeout_s: 2.0
    # A single pass of a model that takes this long is a hang: the node says so and exits.
    hang_timeout_s: 60.0
    # How far a depth image's stamp may be from its colour image's.
    depth_tolerance_s: 0.04
    # Configure and activate on start-up.
    autostart: true
