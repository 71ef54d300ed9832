# docker build --file docker/humble.Dockerfile --tag orvos:humble .
FROM ros:humble-ros-base
SHELL ["/bin/bash", "-c"]
WORKDIR /ws

COPY package.xml src/orvos_ros/
RUN apt-get update \
 && apt-get install --yes --no-install-recommends python3-venv \
 && rosdep update --rosdistro humble \
 && rosdep install --from-paths src --ignore-src --rosdistro humble -y \
 && rm -rf /var/lib/apt/lists/*

COPY . src/orvos_ros
RUN source /opt/ros/humble/setup.bash && colcon build --packages-select orvos_ros
RUN python3 -m venv --system-site-packages /venv \
 && /venv/bin/pip install --no-cache-dir --upgrade pip \
 && /venv/bin/pip install --no-cache-dir ./src/orvos_ros "numpy<2"

ENV PATH=/venv/bin:$PATH
ENTRYPOINT ["/bin/bash", "-c", "source /ws/install/setup.bash && exec \"$@\"", "--"]
CMD ["ros2", "launch", "orvos_ros", "demo.launch.py"]
