"""Images in and out: files, cameras, ROS image messages and overlays."""
