# Every parameter of the node, at its default. Copy this file and pass it as params_file:=.
/**:
  ros__parameters:
    # What to segment, in at most 500 characters. Empty means nothing. Can change at any time.
    query: ""
    # auto, cpu, fast, gpu, a YAML profile, or a checkpoint.
    model: auto
    # auto, cpu, cuda or cuda:N. A device that is missing is an error.
    device: auto
    # live answers every frame at once; lockstep waits for the models.
    pacing: live
    # Frames that may wait in lockstep, from 1 to 10000. Past it, the oldest is dropped.
    queue_size: 30
    # Replaces the label of raw images, for a driver that gets it wrong: yuv422_yuy2, say.
    encoding: ""
    # Configure and activate on start-up.
    autostart: true
